# Freezes R's answers for the likelihood models: Rscript tests/reference/likelihood.R
# Each case names its data and formula, so that the tests fit the same model from the JSON alone.
suppressPackageStartupMessages({
  library(splines)
  library(brglm2)
})

case <- function(method, data, formula, ordered = NULL, weights = NULL, groups = NULL) {
  list(method = method, data = strsplit(data, "::")[[1]], formula = formula, ordered = ordered,
       weights = weights, groups = groups)
}
three <- c("Low", "Medium", "High")
cases <- list(
  birthwt = case("glm", "MASS::birthwt", "low ~ age + log(lwt) + factor(race) * smoke + ht + ui"),
  birthwt_curves = case("glm", "MASS::birthwt", "low ~ poly(age, 2) + ns(lwt, 3) + I(ftv^2)"),
  birthwt_aliased = case("glm", "MASS::birthwt",
                         "low ~ I(age + lwt) + age + lwt + I(race > 1) + factor(race) + smoke"),
  birthwt_no_intercept = case("glm", "MASS::birthwt", "low ~ factor(race) + smoke - 1"),
  birthwt_null = case("glm", "MASS::birthwt", "low ~ 1"),
  birthwt_far = case("glm", "MASS::birthwt",
                     "low ~ I(age + 1980) + I((age + 1980)^2) + I(lwt * 1e9)"),
  pima_missing = case("glm", "MASS::Pima.tr2", "type ~ npreg + glu + bp + skin + sqrt(bmi) + ped"),
  titanic_weights = case("glm", "datasets::Titanic", "Survived ~ Class * Sex + Age",
                         weights = "Freq"),
  cowles = case("glm", "carData::Cowles", "volunteer ~ sex + neuroticism * extraversion"),
  mroz = case("glm", "carData::Mroz", "lfp ~ (k5 + wc + hc)^2 + scale(age) + inc"),
  credit = case("glm", "modeldata::credit_data",
                "Status ~ Seniority + Home + Records + Job + log(Income) + Assets + Amount"),
  chile_ordered = case("glm", "carData::Chile", 'I(vote == "Y") ~ education * sex + statusquo',
                       ordered = list(education = c("P", "S", "PS"))),
  bacteria_clusters = case("glm", "MASS::bacteria", "y ~ trt + I(week > 2)", groups = "ID"),
  housing_multinomial = case("glm", "MASS::housing", "Sat ~ Infl * Cont + Type", weights = "Freq"),
  womenlf_multinomial = case("glm", "carData::Womenlf", "partic ~ log(hincome) + children"),
  chile_multinomial = case("glm", "carData::Chile", "vote ~ education + sex * statusquo",
                           ordered = list(education = c("P", "S", "PS"))),
  housing_ordinal = case("ordinal", "MASS::housing", "Sat ~ Infl * Cont + Type",
                         ordered = list(Sat = three, Infl = three), weights = "Freq"),
  wvs_ordinal = case("ordinal", "carData::WVS", "poverty ~ religion + degree + country + log(age)",
                     ordered = list(poverty = c("Too Little", "About Right", "Too Much"))),
  survey_ordinal = case("ordinal", "MASS::survey", "Smoke ~ Sex + I(Pulse / 10 - 7) + Fold",
                        ordered = list(Smoke = c("Never", "Occas", "Regul", "Heavy"))),
  beps_ordinal_clusters = case("ordinal", "carData::BEPS", "ordered(Blair) ~ gender + Hague + vote",
                               groups = "age"),
  birthwt_firth = case("firth", "MASS::birthwt", "low ~ factor(ptl) + smoke"),
  titanic_firth = case("firth", "datasets::Titanic", "Survived ~ Class * Age + Sex",
                       weights = "Freq"),
  mtcars_firth = case("firth", "datasets::mtcars", "am ~ wt + qsec"),
  pima_firth = case("firth", "MASS::Pima.tr2", "type ~ glu * log(ped) + skin")
)

# The data as a CSV file would give them: text levels sorted, and a row for each case.
read_cases <- function(spec) {
  store <- new.env()
  data(list = spec$data[2], package = spec$data[1], envir = store)
  d <- as.data.frame(store[[spec$data[2]]])
  for (name in names(Filter(is.factor, d))) {
    text <- as.character(d[[name]])
    d[[name]] <- factor(text, sort(unique(text), method = "radix"))
  }
  for (name in names(spec$ordered)) d[[name]] <- ordered(d[[name]], spec$ordered[[name]])
  if (is.null(spec$weights)) d else d[rep(seq_len(nrow(d)), d[[spec$weights]]), ]
}

basics <- function(fit, estimate, covariance, n) {
  list(r_terms = I(names(estimate)), estimate = I(unname(estimate)),
       std_error = I(unname(sqrt(diag(covariance)))), deviance = deviance(fit), aic = AIC(fit),
       nobs = n)
}

type_two <- function(table, statistic) {
  list(statistic = I(table[[statistic]]), df = I(table$Df), p_value = I(table[["Pr(>Chisq)"]]))
}

gvif <- function(fit) I(unname(as.matrix(suppressMessages(car::vif(fit)))[, 1]))

# A fine grid, since confint interpolates between the points of the profile.
profiled <- function(fit) {
  unname(matrix(confint(profile(fit, alpha = 0.0125, maxsteps = 60, del = 0.1)), ncol = 2))
}

logistic <- function(formula, d, spec) {
  # glm's tolerance for aliasing is epsilon / 1000, so a tighter epsilon would hide it.
  control <- glm.control(epsilon = 1e-10, maxit = 100)
  fit <- do.call(glm, list(formula, binomial, d, control = control))
  # glm's covariance rests on the weights before its last step: restart it at the maximum.
  start <- ifelse(is.na(coef(fit)), 0, coef(fit))
  settled <- do.call(glm, list(formula, binomial, d, control = control, start = start))
  stopifnot(fit$converged, settled$converged)
  answers <- c(basics(settled, coef(settled), vcov(settled), nobs(fit)),
               list(bic = BIC(fit), null_deviance = fit$null.deviance))
  if (!is.null(spec$groups)) {
    robust <- sandwich::vcovCL(settled, cluster = d[[spec$groups]])
    answers$std_error <- unname(sqrt(diag(robust)))
    answers$anova <- type_two(car::Anova(settled, test.statistic = "Wald", vcov. = robust), "Chisq")
    return(answers)
  }
  if (anyNA(coef(fit))) return(answers)
  answers$profile <- profiled(fit)
  if (length(labels(terms(fit))) > 1 && attr(terms(fit), "intercept")) {
    answers$anova <- type_two(car::Anova(fit), "LR Chisq")
    answers$vif <- gvif(settled)
  }
  if (is.null(spec$weights)) {
    link <- predict(settled, se.fit = TRUE)
    rows <- data.frame(
      probability = fitted(settled), conf_low = plogis(link$fit - qnorm(0.975) * link$se.fit),
      residual = residuals(settled), pearson_residual = residuals(settled, "pearson"),
      std_residual = rstandard(settled), leverage = hatvalues(settled),
      cooks_distance = cooks.distance(settled))
    answers$first_and_last_rows <- as.list(rows[c(1, nrow(rows)), ])
  }
  answers
}

multinomial <- function(formula, d) {
  fit <- do.call(nnet::multinom, list(formula, d, Hess = TRUE, trace = FALSE, maxit = 5000,
                                      reltol = 1e-16, abstol = 0))
  stopifnot(fit$convergence == 0)
  estimate <- setNames(c(t(coef(fit))), rep(colnames(coef(fit)), nrow(coef(fit))))
  c(basics(fit, estimate, vcov(fit), nrow(fitted(fit))),
    list(anova = type_two(car::Anova(fit), "LR Chisq")))
}

ordinal <- function(formula, d, spec) {
  fit <- do.call(MASS::polr, list(formula, d, Hess = TRUE,
                                  control = list(reltol = 1e-16, maxit = 5000)))
  stopifnot(fit$convergence == 0)
  answers <- basics(fit, c(coef(fit), fit$zeta), vcov(fit), nobs(fit))
  if (!is.null(spec$groups)) {
    answers$std_error <- unname(sqrt(diag(sandwich::vcovCL(fit, cluster = d[[spec$groups]]))))
    return(answers)
  }
  c(answers, list(anova = type_two(car::Anova(fit), "LR Chisq"), vif = gvif(fit),
                  profile = profiled(fit)))
}

firth <- function(formula, d) {
  # brglm2's full steps diverge on birthwt, so it takes short ones from zero.
  width <- ncol(model.matrix(formula, d))
  fit <- glm(formula, binomial, d, method = "brglmFit", type = "AS_mean", start = rep(0, width),
             epsilon = 1e-11, maxit = 5000, slowit = 0.2)
  stopifnot(fit$converged)
  basics(fit, coef(fit), vcov(fit), nobs(fit))
}

answer <- function(spec) {
  d <- read_cases(spec)
  formula <- as.formula(spec$formula)
  n_classes <- length(unique(na.omit(eval(formula[[2]], d))))
  answers <- switch(spec$method,
    glm = if (n_classes > 2) multinomial(formula, d) else logistic(formula, d, spec),
    ordinal = ordinal(formula, d, spec),
    firth = firth(formula, d))
  c(Filter(Negate(is.null), spec), answers)
}

invisible(loadNamespace("MASS"))
lines <- vapply(cases, function(spec) {
  jsonlite::toJSON(answer(spec), auto_unbox = TRUE, digits = I(11), na = "null")
}, "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/likelihood.json")
