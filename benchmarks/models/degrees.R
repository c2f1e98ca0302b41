# Fit correlated logistic skills under a Q-matrix with the R package mirt. Run by degrees.py.
# Argument: a folder with responses.csv and q_matrix.csv. Writes items.csv, correlations.csv and
# skills.csv there, and prints the processor seconds of the fit.
suppressMessages(library(mirt))
path <- function(name) file.path(commandArgs(trailingOnly = TRUE)[1], paste0(name, ".csv"))
responses <- read.csv(path("responses"), row.names = 1)
q <- as.matrix(read.csv(path("q_matrix"), row.names = 1))
structure <- mirt.model(unname(q), COV = if (ncol(q) > 1) diag(ncol(q)) == 0)
# EM on a grid breaks down where skills go as closely together as those of ECPE.
method <- if (ncol(q) > 1) "MHRM" else "EM"
seconds <- system.time(model <- mirt(responses, structure, itemtype = "2PL", method = method, verbose = FALSE))
found <- coef(model, simplify = TRUE)
write.csv(found$items, path("items"))
write.csv(found$cov, path("correlations"))
write.csv(fscores(model), path("skills"))
cat(sum(seconds[1:2]))
