# Fit and validate the sequential G-DINA model with the R package GDINA. Run by partial_credit.py.
# Arguments: a folder of <case>_scores and <case>_q (item, step, attributes), and their number.
# Writes <case>_<method> there, and prints each deviance and the processor seconds.
suppressMessages(library(GDINA))
arguments <- commandArgs(trailingOnly = TRUE)
seconds <- function(work) sum(system.time(work, gcFirst = FALSE)[1:2])
rows <- lapply(seq_len(as.integer(arguments[2])) - 1, function(case) {
  path <- function(name) file.path(arguments[1], paste0(case, "_", name))
  scores <- as.matrix(read.table(path("scores"))); q <- as.matrix(read.table(path("q")))
  fit <- seconds(model <- GDINA(scores, q, sequential = TRUE, verbose = 0))
  suggest <- function(name, method) seconds({
    found <- as.matrix(extract(Qval(model, method = method), "sug.Q"))
    write.table(found[, -(1:2)], path(name), row.names = FALSE, col.names = FALSE)
  })
  data.frame(deviance = deviance(model), fit, gdi = suggest("gdi", "PVAF"), wald = suggest("wald-ic", "wald"))
})
write.csv(do.call(rbind, rows), row.names = FALSE)
