# Time the R packages GDINA and CDM on one test. Run by fits.py.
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

# CDM's monotone fit needs the package ROI. A peer that fails is left out.
peers <- list(
  gdina = list(with_gdina(), with_cdm()),
  monotone = list(with_gdina(mono.constraint = TRUE), with_cdm(mono.constr = TRUE)),
  dina = list(with_gdina(model = "DINA"), with_cdm(rule = "DINA"), with_din()),
  dino = list(with_gdina(model = "DINO"), with_cdm(rule = "DINO"), with_din(rule = "DINO")),
  acdm = list(with_gdina(model = "ACDM"), with_cdm(rule = "ACDM")),
  llm = list(with_gdina(model = "LLM"), with_cdm(rule = "ACDM", linkfct = "logit")),
  rrum = list(with_gdina(model = "RRUM"), with_cdm(rule = "RRUM")),
  independent = list(with_gdina(model = "DINA", att.dist = "independent"),
                     with_cdm(rule = "DINA", HOGDINA = 0)),
  higher_order = list(with_gdina(model = "DINA", att.dist = "higher.order",
                                 higher.order = list(model = "2PL")),
                      with_cdm(rule = "DINA", HOGDINA = 1)),
  prerequisites = list(with_gdina(model = "DINA", att.str = list(c(2, 1))),
                       with_cdm(rule = "DINA", skillclasses = permitted),
                       with_din(skillclasses = permitted))
)
functions <- c("GDINA::GDINA", "CDM::gdina", "CDM::din")

processor_time <- function() sum(proc.time()[c("user.self", "sys.self")])

# The seconds and the deviance, which is NA if the fit failed or was stopped.
timed <- function(fit, limit) {
  set.seed(1)
  began <- processor_time()
  setTimeLimit(cpu = limit)
  capture.output(deviance <- tryCatch(suppressWarnings(fit()), error = function(error) NA))
  setTimeLimit()
  c(processor_time() - began, deviance)
}

cat("model,function,seconds,deviance\n")
for (model in arguments[-(1:2)]) {
  limit <- Inf
  for (place in seq_along(peers[[model]])) {
    result <- timed(peers[[model]][[place]], limit)
    if (is.na(result[2]) && result[1] < 0.9 * limit) next
    # A quick fit runs twice, so that loading code is not counted.
    if (!is.na(result[2]) && result[1] < 0.5) {
      result[1] <- min(result[1], timed(peers[[model]][[place]], Inf)[1])
    }
    # Only the fastest peer counts, so a later one is stopped once it has lost, or after 2 s.
    limit <- min(2, result[1] + 0.1)
    cat(model, functions[place], result[1], sprintf("%.3f", result[2]), sep = ",")
    cat("\n")
  }
}
