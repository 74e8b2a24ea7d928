# Freezes the answers of rms, sandwich and R for tests/evaluation/test_validation.py.
# Run from the repository's root: Rscript tests/reference/validation.R
train <- MASS::Pima.tr
test <- MASS::Pima.te
y <- as.numeric(test$type == "Yes")
exact <- function(formula, ...) glm(formula, binomial, ..., epsilon = 1e-14)

validate <- function(formula) {
  p <- predict(exact(formula, data = train), test, type = "response")
  free <- exact(y ~ qlogis(p))
  held <- exact(y ~ offset(qlogis(p)))
  # The jackknife of a GLM's clusters, in one step.
  clustered <- function(fit) {
    sqrt(diag(sandwich::vcovCL(fit, cluster = test$age, type = "HC3", cadjust = FALSE)))
  }
  list(
    val_prob = as.list(rms::val.prob(p, y, pl = FALSE)),
    curve = approx(lowess(p, y, iter = 0), xout = sort(unique(p)), ties = mean),
    slope_interval = unname(confint.default(free)[2, ]),
    intercept_interval = unname(confint.default(held)[1, ]),
    slope_error_by_age = unname(clustered(free)[2]),
    recalibrated = unname(fitted(free))
  )
}

answers <- list(full = validate(type ~ glu + bmi + ped + age), tied = validate(type ~ npreg))
jsonlite::write_json(answers, "tests/reference/validation.json", auto_unbox = TRUE, digits = 12)
