# Time Q-matrix validation in the R packages GDINA and Qval. Run by revision.py.
# Arguments: a folder of tests, and their number. Each time includes the fit, which is not
# monotone. Writes times.csv in the folder, with one row for each test and method.
suppressMessages({loadNamespace("GDINA"); library(Qval)})
arguments <- commandArgs(trailingOnly = TRUE)

by_gdina <- function(responses, q, ...) {
  GDINA::extract(GDINA::Qval(GDINA::GDINA(responses, q, verbose = 0), ...), "sug.Q")
}
by_qval <- function(responses, q, ...) {
  validation(responses, q, mono.constraint = FALSE, search.method = "ESA", verbose = FALSE, ...)$Q.sug
}
methods <- list(
  "gdi" = by_gdina,
  "wald-xpd" = function(...) by_gdina(..., method = "wald", wald.args = list(SE.type = 3)),
  "hull" = function(...) by_qval(..., method = "Hull", iter.level = "test.att", maxitr = 20)
)

measure <- function(case, method) {
  read <- function(part) as.matrix(read.table(file.path(arguments[1], paste0(case, "_", part))))
  responses <- read("responses")
  q <- read("expert_q")
  times <- system.time(revised <- try(methods[[method]](responses, q), silent = TRUE), gcFirst = FALSE)
  if (inherits(revised, "try-error")) return(NULL)  # a run that fails is left out of R's means
  data.frame(method = method, wall = times[["elapsed"]], processor = sum(summary(times)[1:2]),
             qrr = mean(as.matrix(revised) == read("true_q")))
}

for (method in names(methods)) measure(0, method)  # so that loading code is not counted
runs <- expand.grid(case = seq_len(as.integer(arguments[2])) - 1, method = names(methods),
                    stringsAsFactors = FALSE)
write.csv(do.call(rbind, Map(measure, runs$case, runs$method)),
          file.path(arguments[1], "times.csv"), row.names = FALSE)
