# Time the R packages GDINA and CDM on one test. Run by model_speed.py.
# Arguments: responses.csv, q_matrix.csv, then the models. Prints one CSV row for each fit.
suppressMessages({library(GDINA); library(CDM)})
arguments <- commandArgs(trailingOnly = TRUE)
responses <- as.matrix(read.csv(arguments[1], row.names = 1))
q <- as.matrix(read.csv(arguments[2], row.names = 1))

# Every fit stops at a largest change of 1e-4, and leaves out standard errors where it can.
with_gdina <- function(...) function() {
  deviance(GDINA::GDINA(responses, q, verbose = 0, control = list(conv.crit = 1e-4), ...))
}
with_cdm <- function(...) function() {
  CDM::gdina(responses, q, conv.crit = 1e-4, maxit = 2000, progress = FALSE, calc.se = FALSE,
             reduced.skillspace = FALSE, ...)$deviance
}
with_din <- function(...) function() {
  -2 * CDM::din(responses, q, conv.crit = 1e-4, maxit = 2000, progress = FALSE, ...)$loglike
}
profiles <- as.matrix(expand.grid(rep(list(0:1), ncol(q))))
permitted <- profiles[profiles[, 2] >= profiles[, 1], ]

peers <- list(
  gdina = list(with_cdm(), with_gdina()),
  monotone = list(with_cdm(mono.constr = TRUE), with_gdina(mono.constraint = TRUE)),
  dina = list(with_cdm(rule = "DINA"), with_gdina(model = "DINA"), with_din()),
  dino = list(with_cdm(rule = "DINO"), with_gdina(model = "DINO"), with_din(rule = "DINO")),
  acdm = list(with_cdm(rule = "ACDM"), with_gdina(model = "ACDM")),
  llm = list(with_cdm(rule = "ACDM", linkfct = "logit"), with_gdina(model = "LLM")),
  rrum = list(with_cdm(rule = "RRUM"), with_gdina(model = "RRUM")),
  independent = list(with_cdm(rule = "DINA", HOGDINA = 0),
                     with_gdina(model = "DINA", att.dist = "independent")),
  higher_order = list(with_cdm(rule = "DINA", HOGDINA = 1),
                      with_gdina(model = "DINA", att.dist = "higher.order",
                                 higher.order = list(model = "2PL"))),
  prerequisites = list(with_cdm(rule = "DINA", skillclasses = permitted),
                       with_gdina(model = "DINA", att.str = list(c(2, 1))),
                       with_din(skillclasses = permitted))
)
functions <- c("CDM::gdina", "GDINA::GDINA", "CDM::din")

timed <- function(fit, limit) {
  set.seed(1)
  began <- Sys.time()
  setTimeLimit(elapsed = limit)
  capture.output(deviance <- tryCatch(suppressWarnings(fit()), error = function(error) NA))
  setTimeLimit()
  c(as.numeric(Sys.time() - began, units = "secs"), deviance)
}

cat("model,function,seconds,deviance\n")
for (model in arguments[-(1:2)]) {
  limit <- 8
  for (place in seq_along(peers[[model]])) {
    result <- timed(peers[[model]][[place]], limit)
    # A quick fit runs twice, so that loading code is not counted.
    if (result[1] < 0.5) result[1] <- min(result[1], timed(peers[[model]][[place]], limit)[1])
    # Only the fastest peer counts, so a later one is stopped once it has lost.
    if (!is.na(result[2])) limit <- min(limit, max(1, result[1]))
    cat(model, functions[place], result[1], sprintf("%.3f", result[2]), sep = ",")
    cat("\n")
  }
}
