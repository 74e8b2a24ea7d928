# mice's side of imputation.py. Usage: Rscript imputation.R SAMPLES.csv FORMULA FAMILY
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")

pooled <- lapply(split(samples[-1], samples$seed), function(data) {
  imputed <- mice(data, printFlag = FALSE, seed = 1)
  fits <- lapply(complete(imputed, "all"), glm, formula = as.formula(arguments[2]),
                 family = arguments[3])
  table <- summary(pool(fits), conf.int = TRUE)
  setNames(table[c("term", "estimate", "std.error", "2.5 %", "97.5 %")],
           c("term", "estimate", "std_error", "conf_low", "conf_high"))
})
seed <- rep(names(pooled), vapply(pooled, nrow, 0))
write.csv(cbind(seed, do.call(rbind, pooled)), stdout(), row.names = FALSE)
