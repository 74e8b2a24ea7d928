# Freezes R's robust covariances: Rscript tests/reference/robust.R
tight <- glm.control(epsilon = 1e-14, maxit = 100)
errors <- function(covariance) unname(sqrt(diag(as.matrix(covariance))))
settled <- function(formula, data) {
  # glm's weights are from the step before its last, so it is started again at its answer.
  start <- coef(glm(formula, binomial, data, control = tight))
  do.call(glm, list(formula, binomial, data, start = start, control = tight))
}

births <- settled(low ~ factor(race) + smoke + lwt, MASS::birthwt)
swabs <- settled(y ~ trt + week, MASS::bacteria)
child <- MASS::bacteria$ID
n <- nlevels(child)
moves <- sapply(levels(child), function(one) {
  coef(settled(y ~ trt + week, MASS::bacteria[child != one, ])) - coef(swabs)
})

answers <- list(
  hc0 = errors(sandwich::vcovHC(births, type = "HC0")),
  hc3 = errors(sandwich::vcovHC(births, type = "HC3")),
  vcov_cl = errors(sandwich::vcovCL(swabs, cluster = child)),
  cr3 = errors(clubSandwich::vcovCR(swabs, child, type = "CR3") * (n - 1) / n),
  refitted = errors(tcrossprod(moves) * (n - 1) / n)
)
writeLines(jsonlite::toJSON(answers, digits = I(11), pretty = TRUE), "tests/reference/robust.json")
