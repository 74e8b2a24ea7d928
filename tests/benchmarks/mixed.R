# The peers of mixed.py. Usage: Rscript mixed.R PACKAGE TABLE.csv FORMULA FAMILY RUNS
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(arguments[1], character.only = TRUE))
data <- read.csv(arguments[2], stringsAsFactors = TRUE)
formula <- as.formula(arguments[3])
groups <- vapply(lme4::findbars(formula), function(bar) deparse(bar[[3]]), "")
data[groups] <- lapply(data[groups], factor)

run <- function() {
  fit <- if (arguments[1] == "lme4") lmer(formula, data) else glmmTMB(formula, data, arguments[4])
  vcov(fit)
  c(logLik(fit))
}

seconds <- c()
while (length(seconds) < as.integer(arguments[5]) || (sum(seconds) < 2 && length(seconds) < 7)) {
  seconds <- c(seconds, system.time(value <- suppressWarnings(run()))[["elapsed"]])
}
cat(jsonlite::toJSON(list(seconds = I(seconds), value = value), auto_unbox = TRUE, digits = 6), "\n")
