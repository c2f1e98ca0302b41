# Fill r_reference.json with the results of the R packages Qval, GDINA and CDM. Run in this folder.
# Its tests come from qml.simulate; each string holds all persons' answers to one item.
suppressMessages({library(Qval); library(jsonlite)})

by_qval <- function(responses, q, fit, ...) {
  unname(validation(responses, q, fit, mono.constraint = FALSE, search.method = "ESA",
                    verbose = FALSE, ...)$Q.sug)
}
by_gdina <- function(fit, ...) {
  unname(as.matrix(GDINA::extract(GDINA::Qval(fit$analysis.obj, ...), "sug.Q")))
}

one_pass <- function(test) {
  responses <- sapply(strsplit(test$responses, ""), as.numeric)
  fit <- CDM(responses, test$q, mono.constraint = FALSE, verbose = 0)
  list(
    responses = test$responses,
    q = test$q,
    item_probabilities = unname(fit$analysis.obj$catprob.parm),
    class_proportions = c(GDINA::extract(fit$analysis.obj, "posterior.prob")),
    mcfadden = unname(get.R2(responses, test$q, fit))[, -1],
    suggested = list(
      "hull-once" = by_qval(responses, test$q, fit, method = "Hull"),
      "mlr-b" = by_qval(responses, test$q, fit, method = "MLR-B"),
      "gdi" = by_gdina(fit),
      "gdi-predicted" = by_gdina(fit, eps = -1),
      "wald-ic" = by_gdina(fit, method = "wald")
    )
  )
}

refitted <- function(test) {
  responses <- sapply(strsplit(test$responses, ""), as.numeric)
  dina <- CDM::din(responses, test$q, progress = FALSE)
  beta <- validation(responses, test$q, mono.constraint = FALSE, method = "beta", verbose = FALSE)
  list(responses = test$responses, q = test$q, suggested = list(
    delta = unname(CDM::din.validate.qmatrix(dina, print = FALSE)$q.matrix.prop),
    beta = unname(beta$Q.sug)
  ))
}

iterated <- function() {
  read <- function(name) as.matrix(read.csv(file.path("../fixtures/simulated", name), row.names = 1))
  responses <- read("responses.csv")
  q <- read("q_matrix.csv")
  fit <- CDM(responses, q, mono.constraint = FALSE, verbose = 0)
  list(
    "gdi test" = by_gdina(fit, iter = "test"),
    "gdi test-attribute" = by_gdina(fit, iter = "test.att"),
    "gdi item" = by_gdina(fit, iter = "item"),
    "hull test" = by_qval(responses, q, fit, method = "Hull", iter.level = "test", maxitr = 20)
  )
}

set.seed(1)
stored <- read_json("r_reference.json", simplifyVector = TRUE, simplifyDataFrame = FALSE)
source <- paste("Qval", packageVersion("Qval"), "and GDINA", packageVersion("GDINA"), "and CDM")
write_json(list(source = unbox(source), tests = lapply(stored$tests, one_pass),
                iterated = iterated(), refitted = lapply(stored$refitted, refitted)),
           "r_reference.json", digits = 10)
