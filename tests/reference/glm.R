# Freezes R's answers for lm, glm and glm.nb: Rscript tests/reference/glm.R
# Each case names its data and formula, so that the tests fit the same model from the JSON alone.
suppressPackageStartupMessages({
  library(splines)
  library(MASS)
})

case <- function(data, formula, family = "gaussian", link = NULL, ...) {
  list(data = strsplit(data, "::")[[1]], formula = formula, family = family, link = link, ...)
}
cases <- list(
  mtcars = case("datasets::mtcars", "mpg ~ wt * factor(cyl) + log(hp)"),
  mtcars_origin = case("datasets::mtcars", "mpg ~ 0 + wt + qsec"),
  mtcars_null = case("datasets::mtcars", "mpg ~ 1"),
  mtcars_weighted = case("datasets::mtcars", "mpg ~ hp + factor(am)", precision_weights = "wt"),
  mtcars_log = case("datasets::mtcars", "mpg ~ wt + hp", link = "log"),
  mtcars_inverse = case("datasets::mtcars", "mpg ~ wt + hp", link = "inverse"),
  prestige_missing = case("carData::Prestige", "prestige ~ ns(income, 3) + education * type"),
  prestige_aliased = case("carData::Prestige", "prestige ~ I(women + income) + women + income"),
  airquality = case("datasets::airquality", "log(Ozone) ~ Temp + I(Temp^2) + Wind + offset(Day / 30)"),
  gss_year = case("carData::Vocab", "vocabulary ~ year + I(year^2) + sex + education", far = TRUE),
  chicks_groups = case("datasets::ChickWeight", "weight ~ Time + factor(Diet)", groups = "Chick"),
  housing_counts = case("MASS::housing", "I(1 * (Sat == 'High')) ~ Infl + Cont", weights = "Freq"),
  warpbreaks = case("datasets::warpbreaks", "breaks ~ wool * tension", "poisson"),
  warpbreaks_quasi = case("datasets::warpbreaks", "breaks ~ wool * tension", "quasipoisson"),
  warpbreaks_identity = case("datasets::warpbreaks", "breaks ~ wool + tension", "poisson", "identity"),
  warpbreaks_origin = case("datasets::warpbreaks", "breaks ~ wool + tension - 1", "poisson"),
  insurance = case("MASS::Insurance", "Claims ~ factor(District) + Age + offset(log(Holders))", "poisson"),
  insurance_weighted = case("MASS::Insurance", "I(Claims / Holders) ~ Group + Age", "quasipoisson",
                            precision_weights = "Holders"),
  epil_groups = case("MASS::epil", "y ~ lbase + trt + V4", "poisson", groups = "subject"),
  quine = case("MASS::quine", "Days ~ Eth * Age + Sex + Lrn", "negative_binomial"),
  quine_identity = case("MASS::quine", "Days ~ Eth + Sex", "negative_binomial", "identity"),
  ornstein = case("carData::Ornstein", "interlocks ~ nation + sector + offset(log(assets) / 2)",
                  "negative_binomial"),
  trees = case("datasets::trees", "Volume ~ log(Girth) + log(Height)", "gamma", "log"),
  cats = case("MASS::cats", "Hwt ~ Bwt * Sex", "gamma"),
  cats_weighted = case("MASS::cats", "Hwt ~ Bwt + Sex", "gamma", "identity", precision_weights = "Bwt"),
  menarche = case("MASS::menarche", "cbind(Menarche, Total - Menarche) ~ Age", "binomial", "probit"),
  cbpp = case("lme4::cbpp", "cbind(incidence, size - incidence) ~ factor(period) + size", "binomial"),
  cbpp_quasi = case("lme4::cbpp", "cbind(incidence, size - incidence) ~ factor(period)", "quasibinomial"),
  cbpp_groups = case("lme4::cbpp", "cbind(incidence, size - incidence) ~ factor(period)", "binomial",
                     groups = "herd"),
  birthwt_cloglog = case("MASS::birthwt", "low ~ age + smoke + offset(-log(lwt))", "binomial", "cloglog"),
  birthwt_probit = case("MASS::birthwt", "low ~ lwt + factor(race) * smoke", "binomial", "probit"),
  birthwt_log = case("MASS::birthwt", "low ~ smoke + ui", "binomial", "log"),
  birthwt_identity = case("MASS::birthwt", "low ~ smoke + ui", "binomial", "identity"),
  swiss_shares = case("datasets::swiss", "I(Agriculture / 100) ~ Education + Catholic", "quasibinomial")
)

# The data as a CSV file would give them: text levels sorted, and a row for each case.
read_table <- function(spec) {
  d <- as.data.frame(getExportedValue(spec$data[1], spec$data[2]))
  d[] <- lapply(d, function(column) {
    if (!is.factor(column)) return(column)
    factor(as.character(column), sort(levels(column), method = "radix"))
  })
  if (is.null(spec$weights)) d else d[rep(seq_len(nrow(d)), d[[spec$weights]]), ]
}

fit_model <- function(spec, d) {
  arguments <- list(as.formula(spec$formula), data = d)
  if (!is.null(spec$precision_weights)) arguments$weights <- d[[spec$precision_weights]]
  if (spec$family == "gaussian" && is.null(spec$link)) return(do.call("lm", arguments))
  arguments$control <- glm.control(epsilon = 1e-15, maxit = 500)
  link <- if (is.null(spec$link)) list() else list(link = spec$link)
  if (spec$family == "negative_binomial") {
    arguments$control$epsilon <- 1e-12
    return(do.call("glm.nb", c(arguments, link)))
  }
  arguments$family <- do.call(sub("gamma", "Gamma", spec$family), link)
  fit <- suppressWarnings(do.call("glm", arguments))
  # glm's covariance rests on the weights before its last step: restart it at the maximum.
  for (turn in 1:10) fit <- suppressWarnings(do.call("glm", c(arguments, list(start = coef(fit)))))
  fit
}

whole_model <- function(fit, is_linear, has_dispersion) {
  s <- summary(fit)
  row <- list(deviance = deviance(fit), aic = AIC(fit), bic = BIC(fit), nobs = nobs(fit),
              log_likelihood = c(logLik(fit)), df_residual = df.residual(fit))
  if (has_dispersion) row$dispersion <- if (is_linear) s$sigma^2 else s$dispersion
  if (!is_linear) {
    return(c(row, list(null_deviance = fit$null.deviance, df_null = fit$df.null, theta = fit$theta,
                       theta_std_error = fit$SE.theta)))
  }
  # summary.lm counts an offset as explained, so R-squared is taken with it on the left.
  if (!is.null(fit$offset)) s <- summary(lm(I(fit$model[[1]] - fit$offset) ~ model.matrix(fit)[, -1]))
  c(row, s[c("sigma")], list(r_squared = s$r.squared, adj_r_squared = s$adj.r.squared))
}

first_and_last_rows <- function(fit, is_linear) {
  rows <- data.frame(
    residual = residuals(fit), pearson_residual = residuals(fit, "pearson"),
    std_residual = rstandard(fit), leverage = hatvalues(fit), cooks_distance = cooks.distance(fit),
    mean = fitted(fit))
  if (is_linear) {
    rows$conf_low <- predict(fit, interval = "confidence")[, "lwr"]
    rows$pred_high <- suppressWarnings(predict(fit, interval = "prediction"))[, "upr"]
  }
  as.list(rows[c(1, nrow(rows)), ])
}

# confint interpolates along the profile, so each of its ends is then refined by refitting.
profile_ends <- function(fit) {
  x <- model.matrix(fit)
  offset <- if (is.null(fit$offset)) 0 else fit$offset
  rough <- matrix(suppressMessages(suppressWarnings(confint(fit))), ncol = 2)
  critical <- qchisq(0.95, 1) * summary(fit)$dispersion
  excess <- function(value, j) {
    held <- suppressWarnings(glm.fit(
      x[, -j, drop = FALSE], fit$y, fit$prior.weights, etastart = fit$linear.predictors,
      offset = offset + value * x[, j], family = family(fit), control = list(epsilon = 1e-14, maxit = 200)))
    held$deviance - deviance(fit) - critical
  }
  refine <- function(end, j) {
    uniroot(excess, end + c(-1, 1) * 1e-3 * diff(rough[j, ]), j, tol = 1e-14)$root
  }
  matrix(mapply(refine, rough, row(rough)), ncol = 2)
}

answer <- function(spec) {
  d <- read_table(spec)
  fit <- fit_model(spec, d)
  is_linear <- !inherits(fit, "glm")
  has_dispersion <- spec$family %in% c("gaussian", "gamma", "quasipoisson", "quasibinomial")
  table <- unname(coef(summary(fit)))
  errors <- function(covariance) I(unname(sqrt(diag(covariance))))
  answers <- list(
    tidy = list(estimate = I(table[, 1]), std_error = I(table[, 2]), statistic = I(table[, 3]),
                p_value = I(table[, 4])),
    glance = Filter(Negate(is.null), whole_model(fit, is_linear, has_dispersion)))
  if (!is.null(spec$groups)) {
    answers$sandwich <- errors(sandwich::vcovCL(fit, cluster = d[[spec$groups]]))
    n <- length(unique(d[[spec$groups]]))
    answers$robust <- errors(as.matrix(clubSandwich::vcovCR(fit, d[[spec$groups]], "CR3")) * (n - 1) / n)
  } else if (is.null(spec$far)) {
    # Far from zero, sandwich's products lose the fifth digit.
    answers$sandwich <- errors(sandwich::vcovHC(fit, "HC0"))
    answers$robust <- errors(sandwich::vcovHC(fit, "HC3"))
  }
  if (is.null(spec$weights)) answers$rows <- first_and_last_rows(fit, is_linear)
  if (anyNA(coef(fit))) return(c(Filter(Negate(is.null), spec), answers))
  answers$confint <- if (is_linear) unname(confint(fit)) else profile_ends(fit)
  if (length(labels(terms(fit))) > 1 && attr(terms(fit), "intercept")) {
    tests <- if (is_linear) car::Anova(fit) else
      suppressWarnings(car::Anova(fit, test.statistic = if (has_dispersion) "F" else "LR"))
    tests <- tests[rownames(tests) != "Residuals", ]
    answers$anova <- list(statistic = tests[[if (has_dispersion) 3 else 1]], df = tests$Df,
                          p_value = tests[[ncol(tests)]])
    answers$vif <- I(unname(as.matrix(suppressMessages(car::vif(fit)))[, 1]))
  }
  c(Filter(Negate(is.null), spec), answers)
}

lines <- vapply(cases, function(spec) {
  jsonlite::toJSON(answer(spec), auto_unbox = TRUE, digits = I(11), na = "null")
}, "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/glm.json")
