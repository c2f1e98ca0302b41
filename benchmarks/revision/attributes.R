# Run a method of cdmTools, CDM or Qval on stored tests. Run by attributes.py.
# Arguments: a folder of tests, the method, and the tests' numbers. Each result is kept in
# <test>_<method>.json with its processor time, and a test that has one is passed over.
arguments <- commandArgs(trailingOnly = TRUE)

by_factors <- function(test, ...) cdmTools::estQ(test$responses, ncol(test$true_q), ...)$est.Q
by_beta <- function(test, search) {
  Qval::validation(test$responses, test$expert_q, mono.constraint = FALSE, method = "beta",
                   search.method = search, verbose = FALSE)$Q.sug
}
methods <- list(
  "estQ" = by_factors,
  "estQ-bagged" = function(test) {
    by_factors(test, boot = TRUE, boot.args = list(N = 0.8, R = 100, verbose = FALSE, seed = 1))
  },
  # With the settings that modelcompK uses.
  "estQ-valQ" = function(test) {
    fit <- GDINA::GDINA(test$responses, by_factors(test), verbose = 0)
    cdmTools::valQ(fit, iterative = "test.att", maxitr = 5, CDMconv = 0.01, verbose = FALSE)$sug.Q
  },
  "paK" = function(test) {
    cdmTools::paK(test$responses, cor = "cor", plot = FALSE, verbose = FALSE, seed = 1)$sug.K
  },
  "modelcompK" = function(test) {
    cdmTools::modelcompK(test$responses, 1:8, stop = "AIC", verbose = FALSE)$sug.K["AIC"]
  },
  "delta" = function(test) {
    fit <- CDM::din(test$responses, test$expert_q, progress = FALSE)
    CDM::din.validate.qmatrix(fit, print = FALSE)$q.matrix.prop
  },
  "beta" = function(test) by_beta(test, "PAA"),
  "beta-search" = function(test) by_beta(test, "beta")
)

method <- arguments[2]
for (package in switch(method, delta = "CDM", beta = , "beta-search" = "Qval",
                       c("cdmTools", "GPArotation", "sirt"))) {
  suppressMessages(loadNamespace(package))  # so that loading code is not counted
}
for (case in arguments[-(1:2)]) {
  path <- function(part) file.path(arguments[1], paste0(case, "_", part))
  if (file.exists(out <- path(paste0(method, ".json")))) next
  test <- sapply(c("responses", "expert_q", "true_q"), simplify = FALSE,
                 function(part) as.matrix(read.table(path(part), na.strings = "-1")))
  set.seed(1)
  times <- system.time(gcFirst = FALSE, result <- tryCatch(
    unname(as.matrix(suppressWarnings(methods[[method]](test)))), error = conditionMessage
  ))
  jsonlite::write_json(list(result = result, seconds = sum(summary(times)[1:2])), out)
}
