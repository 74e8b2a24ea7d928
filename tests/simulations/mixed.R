# Prints lme4's log likelihood for each design in a CSV file that mixed.py wrote.
suppressPackageStartupMessages(library(lme4))

fit <- function(data) {
  formula <- as.formula(paste("y ~ x + w +", data$structure[1]))
  if (data$family[1] == "gaussian") {
    return(lmer(formula, data, control = lmerControl(calc.derivs = FALSE)))
  }
  # glmer often stops on these scales, so it is given better ones, which leave the maximum as it is.
  data$x <- data$x / sd(data$x)
  data$w <- c(scale(data$w))
  # At its default tolerance, glmer's likelihood is itself out by more than is being compared.
  at <- function(tolerance) {
    control <- glmerControl(calc.derivs = FALSE, tolPwrss = tolerance)
    glmer(formula, data, data$family[1], control = control)
  }
  tryCatch(at(1e-12), error = function(error) at(1e-7))
}

designs <- read.csv(commandArgs(trailingOnly = TRUE)[1])
for (data in split(designs, designs$design)) {
  found <- tryCatch(c(logLik(suppressWarnings(fit(data)))), error = function(error) NaN)
  cat(sprintf("%.8f\n", found))
}
