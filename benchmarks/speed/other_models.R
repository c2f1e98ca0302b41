# Time the R packages GDINA and CDM on one test. Run by other_models.py.
# Arguments: the model, responses.csv, and a Q-matrix whose first two columns number the items and
# their steps or strategies. Prints one CSV row for each function.
suppressMessages({library(GDINA); library(CDM)})
arguments <- commandArgs(trailingOnly = TRUE)
responses <- as.matrix(read.csv(arguments[2]))
numbered_q <- as.matrix(read.csv(arguments[3]))
q <- numbered_q[, -(1:2)]

# Every fit stops at a largest change of 1e-4, and leaves out standard errors where it can.
with_gdina <- function(...) {
  deviance(GDINA::GDINA(responses, numbered_q, verbose = 0, control = list(conv.crit = 1e-4), ...))
}
with_cdm <- function(answers, ...) {
  CDM::gdina(answers, q, conv.crit = 1e-4, maxit = 2000, progress = FALSE, calc.se = FALSE,
             reduced.skillspace = FALSE, ...)$deviance
}
# CDM takes each step as a binary item that only those who reached it answer.
steps <- function() {
  scores <- responses[, numbered_q[, 1]]
  step <- matrix(numbered_q[, 2], nrow(scores), ncol(scores), byrow = TRUE)
  colnames(scores) <- paste0("step", seq_len(ncol(scores)))
  ifelse(scores < step - 1, NA, (scores >= step) + 0)
}
# On the log scale, an item's intercept sums its attributes' guesses, and each main effect is
# that attribute's own.
nida_design <- function() do.call(rbind, lapply(seq_len(nrow(q)), function(item) {
  effects <- diag(ncol(q))[q[item, ] == 1, , drop = FALSE]
  rbind(c(q[item, ], 0 * q[item, ]), cbind(0 * effects, effects))
}))

peers <- switch(arguments[1],
  sequential = list(
    "CDM::din" = function() {
      -2 * CDM::din(steps(), q, conv.crit = 1e-4, maxit = 2000, progress = FALSE)$loglike
    },
    "CDM::gdina" = function() with_cdm(steps(), rule = "DINA"),
    "GDINA::GDINA" = function() with_gdina(model = "DINA", sequential = TRUE)),
  multi_strategy = list("GDINA::GDINA" = function() {
    several <- numbered_q[, 1] %in% numbered_q[numbered_q[, 2] > 1, 1]
    with_gdina(model = ifelse(several, "MSDINA", "DINA"))
  }),
  nida = list("CDM::gdina" = function() {
    with_cdm(responses, rule = "ACDM", linkfct = "log", delta.designmatrix = nida_design())
  })
)

timed <- function(fit) {
  set.seed(1)
  began <- Sys.time()
  capture.output(deviance <- suppressWarnings(fit()))
  c(as.numeric(Sys.time() - began, units = "secs"), deviance)
}

cat("function,seconds,deviance\n")
for (name in names(peers)) {
  result <- timed(peers[[name]])
  # A quick fit runs twice, so that loading code is not counted.
  if (result[1] < 1) result[1] <- min(result[1], timed(peers[[name]])[1])
  cat(sprintf("%s,%f,%.3f\n", name, result[1], result[2]))
}
