# Time the R package GDINA on the tests in a folder. Run by engine_speed.py.
# Arguments: the folder, then the cases. Prints one CSV row for each case.
suppressMessages(library(GDINA))
arguments <- commandArgs(trailingOnly = TRUE)

fit <- function(case) {
  read <- function(part) as.matrix(read.table(file.path(arguments[1], paste0(case, "_", part))))
  responses <- read("responses")
  q <- read("expert_q")
  times <- system.time(gcFirst = FALSE, {
    model <- GDINA(responses, q, verbose = 0, control = list(conv.crit = 1e-4))
  })
  data.frame(seconds = times[["user.self"]] + times[["sys.self"]], deviance = deviance(model))
}

invisible(fit(arguments[2]))  # so that loading code is not counted
write.csv(do.call(rbind, lapply(arguments[-1], fit)), row.names = FALSE)
