# One job of benchmarks/models/groups.py, on the responses.csv, q_matrix.csv and groups.csv of a folder.
# Rscript groups.R FOLDER gdina|cdm|wald|lr
arguments <- commandArgs(TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[1], name), row.names = 1))
X <- read("responses.csv"); Q <- read("q_matrix.csv"); groups <- read("groups.csv")[, 1] + 1
suppressMessages({library(GDINA); loadNamespace("CDM")}) -> quiet
jobs <- list(
  gdina = function() {
    fit <- GDINA(X, Q, group = groups, verbose = 0)
    shares <- extract(fit, "posterior.prob")
    list(deviance = deviance(fit), rates = shares %*% attributepattern(ncol(Q)))
  },
  cdm = function() {
    fit <- CDM::gdina(X, Q, group = groups, reduced.skillspace = FALSE, calc.se = FALSE,
                      conv.crit = 1e-4, dev.crit = 0.01, progress = FALSE)
    shares <- as.matrix(fit$attribute.patt[, 1:2])
    list(deviance = fit$deviance, rates = t(shares) %*% fit$attribute.patt.splitted)
  },
  wald = function() list(statistics = dif(X, Q, groups)$test[, 1]),
  lr = function() list(statistics = dif(X, Q, groups, method = "LR")$test[, 1])
)
time <- system.time(capture.output(result <- jobs[[arguments[2]]]()))
cat(jsonlite::toJSON(c(result, seconds = sum(time[1:2])), digits = 6, auto_unbox = TRUE, na = "null"))
