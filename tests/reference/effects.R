# Freezes contrasts, standardised means, crude estimates and checks: Rscript tests/reference/effects.R
suppressPackageStartupMessages({
  library(splines)
  library(emmeans)
})

births <- transform(
  MASS::birthwt,
  race = factor(race, labels = c("white", "black", "other")),
  visits = ordered(pmin(ftv, 2), labels = c("none", "one", "more"))
)
tenants <- MASS::housing[rep(seq_len(nrow(MASS::housing)), MASS::housing$Freq), ]
data <- list(
  births = births, claims = MASS::Insurance, jobs = na.omit(carData::Prestige),
  values = carData::WVS, tenants = tenants, pupils = MASS::quine, herds = lme4::cbpp
)

fit <- function(formula, rows, family) {
  formula <- as.formula(formula)
  if (family == "gaussian") {
    return(do.call(lm, list(formula, rows)))
  }
  if (family == "ordinal") {
    control <- ordinal::clm.control(gradTol = 1e-9)
    return(do.call(ordinal::clm, list(formula, data = rows, control = control)))
  }
  if (family == "multinomial") {
    settings <- list(reltol = 1e-16, maxit = 2000, Hess = TRUE, trace = FALSE)
    return(do.call(nnet::multinom, c(list(formula, rows), settings)))
  }
  if (family == "negative_binomial") {
    return(do.call(MASS::glm.nb, list(formula, rows, control = glm.control(1e-13, 200))))
  }
  family <- switch(family, probit = binomial("probit"), gamma = Gamma("log"), get(family)())
  # A tighter tolerance would hide aliasing from glm, so it is started again at its answer.
  model <- glm(formula, family, rows)
  for (again in 1:20) {
    model <- do.call(glm, list(formula, family, rows, start = replace(coef(model), is.na(coef(model)), 0)))
  }
  model
}

compared <- function(model, rows, variable, by = NULL, pairs = FALSE, at = NULL) {
  settings <- list(data = rows, weights = "proportional", nesting = NULL)
  if (!is.null(at)) settings$at <- setNames(list(at), variable)
  if (inherits(model, "multinom")) {
    grid <- do.call(emmeans, c(list(model, c(variable, "Sat"), by, mode = "latent"), settings))
    found <- contrast(grid, interaction = "trt.vs.ctrl", adjust = "none")
    table <- summary(found, infer = TRUE, df = Inf)
    table <- table[order(table$Sat_trt.vs.ctrl), ]
  } else {
    grid <- do.call(emmeans, c(list(model, variable, by), settings))
    n <- length(levels(grid)[[variable]])
    sides <- if (pairs) combn(n, 2) else rbind(1, 2:n)
    found <- contrast(grid, as.data.frame(diag(n)[, sides[2, ]] - diag(n)[, sides[1, ]]))
    # Where a dispersion is estimated, summary.glm tests on Student's t.
    is_student <- inherits(model, "lm") && !inherits(model, "negbin") &&
      !family(model)$family %in% c("binomial", "poisson")
    df <- if (is_student) df.residual(model) else Inf
    table <- summary(found, infer = TRUE, adjust = "none", df = df)
    table$holm <- summary(found, adjust = "holm", df = df)$p.value
  }
  ends <- table[grep("CL$", names(table))]
  list(
    variable = variable, by = by, pairs = pairs, at = at, estimate = I(table$estimate),
    conf_low = I(ends[[1]]), conf_high = I(ends[[2]]), p_value = I(table$p.value),
    p_adjusted = if (!is.null(table$holm)) I(table$holm)
  )
}

# The mean prediction with every case at each value, and numerical delta-method errors.
standardised <- function(model, rows, variable, at = levels(rows[[variable]]), by = NULL) {
  beta <- coef(model)
  means <- function(beta) {
    unlist(lapply(if (is.null(by)) NA else sort(unique(rows[[by]])), function(stratum) {
      part <- rows
      if (!is.null(by)) part[[by]][] <- stratum
      sapply(at, function(value) {
        part[[variable]][] <- value
        if (inherits(model, "clm")) {
          model$beta[] <- model$coefficients[names(model$beta)] <- beta[names(model$beta)]
          model$alpha[] <- model$coefficients[names(model$alpha)] <- beta[names(model$alpha)]
          part$poverty <- NULL
          return(mean(predict(model, part)$fit[, "About Right"]))
        }
        model$coefficients <- beta
        mean(predict(model, part, type = "response"))
      })
    }))
  }
  mean <- unname(means(beta))
  slopes <- numDeriv::jacobian(function(z) means(beta + z * sqrt(diag(vcov(model)))), 0 * beta)
  error <- function(slopes) sqrt(rowSums(slopes %*% cov2cor(vcov(model)) * slopes))
  base <- rep(seq(1, length(mean), length(at)), each = length(at))
  list(
    variable = variable, at = at, by = by, mean = mean, mean_error = error(slopes),
    difference_error = error(slopes - slopes[base, ]),
    log_ratio_error = error(slopes / mean - (slopes / mean)[base, ])
  )
}

alone <- function(formula, rows, family, variable, ...) {
  compared(fit(formula, rows, family), rows, variable, ...)
}

study <- function(name, family, formula, contrasts, effects = list(), crude = list()) {
  rows <- data[[name]]
  model <- fit(formula, rows, family)
  response <- sub("~.*", "~", formula)
  list(
    data = name, family = family, formula = formula,
    contrasts = lapply(contrasts, function(each) do.call(compared, c(list(model, rows), each))),
    effects = lapply(effects, function(each) do.call(standardised, c(list(model, rows), each))),
    crude = lapply(crude, function(each) {
      do.call(alone, c(list(paste(response, each[[1]]), rows, family), each[-1]))
    })
  )
}

studies <- list(
  study(
    "births", "binomial", "low ~ smoke * race + ns(age, 3) + visits + lwt",
    list(
      list("smoke"), list("smoke", "race"), list("race", "smoke", TRUE), list("visits"),
      list("age", at = c(23, 17, 31))
    ),
    list(list("race"), list("age", c(20, 15, 40)), list("smoke", 0:1, "race"), list("visits")),
    list(list("race", "race"), list("visits", "visits"), list("ns(age, 3)", "age", at = c(23, 17, 19, 26, 31)))
  ),
  study(
    "births", "gaussian", "bwt ~ race * ns(age, 2) + smoke * visits * ui + log(lwt) * smoke",
    list(list("race", pairs = TRUE), list("smoke"), list("visits", "smoke"), list("smoke", c("ui", "visits"))),
    list(list("lwt", c(120, 90, 200), "smoke"), list("race")),
    list(list("smoke", "smoke"))
  ),
  study(
    "births", "probit", "low ~ 0 + race + factor(ht) + smoke * I(lwt > 110) + age + I(age^2)",
    list(list("race"), list("ht"), list("smoke"), list("age", at = c(20, 30))),
    list(list("lwt", c(100, 150)), list("age", c(20, 30), "race"))
  ),
  study("births", "binomial", "low ~ race:visits + age", list(list("race"), list("visits", "race"))),
  study(
    "claims", "poisson", "Claims ~ District + Group * Age + offset(log(Holders))",
    list(list("District", pairs = TRUE), list("Group", "Age")),
    list(list("Age"), list("Group", by = "District")),
    list(list("District + offset(log(Holders))", "District"), list("Age + offset(log(Holders))", "Age"))
  ),
  study(
    "jobs", "gamma", "income ~ type * poly(education, 2) + women",
    list(list("type"), list("education", "type", at = c(10, 12))), list(list("women", c(10, 50))),
    list(list("type", "type"))
  ),
  study(
    "pupils", "negative_binomial", "Days ~ Eth * Age + Sex",
    list(list("Eth"), list("Age", "Eth")), list(list("Eth", by = "Age")), list(list("Sex", "Sex"))
  ),
  study(
    "herds", "quasibinomial", "cbind(incidence, size - incidence) ~ period + log(size)",
    list(list("period")),
    crude = list(list("period", "period"))
  ),
  study(
    "values", "ordinal", "poverty ~ country * gender + ns(age, 3) + degree",
    list(list("country"), list("gender", "country")), list(list("country")),
    list(list("degree", "degree"))
  ),
  study(
    "tenants", "multinomial", "Sat ~ Infl * Cont + Type", list(list("Infl"), list("Type")),
    crude = list(list("Type", "Type"))
  )
)

poverty <- ordinal::clm(poverty ~ gender + religion + degree + country + age, data = carData::WVS)
prestige <- fit("prestige ~ income + education + type", data$jobs, "gaussian")
bent <- function(...) anova(prestige, update(prestige, ...))$F[2]
absences <- fit("Days ~ Eth + Age", data$pupils, "poisson")
nominal <- ordinal::nominal_test(poverty)[-1, ]
checks <- list(
  proportional_odds = list(statistic = nominal$LRT, df = nominal$Df),
  linearity = c(bent(~ . + ns(income, 3)), bent(~ . + ns(education, 3))),
  equal_variance = unname(unlist(lmtest::bptest(prestige)[c("statistic", "parameter", "p.value")])),
  influence = max(cooks.distance(prestige)),
  dispersion = c(sum(residuals(absences, "pearson")^2), df.residual(absences))
)
json <- jsonlite::toJSON(
  list(studies = studies, checks = checks),
  digits = I(11), auto_unbox = TRUE, null = "null", pretty = TRUE
)
writeLines(json, "tests/reference/effects.json")
