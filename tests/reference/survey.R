# Freezes the survey package's answers: Rscript tests/reference/survey.R
# `tests/surveys.py` makes the same tables.
suppressMessages(library(survey))
tight <- glm.control(epsilon = 1e-14, maxit = 100)

# The Canadian Election Study of 2011: a sample stratified by province, with weights.
election <- carData::CES11
election$no <- as.numeric(election$abortion == "No")
election$importance <- ordered(election$importance, c("not", "notvery", "somewhat", "very"))
election$schooling <- match(
  election$education, c("lessHS", "HS", "somePS", "college", "bachelors", "higher")
)
election$devout <- as.numeric(election$importance) - 1
election$schooling[election$id %% 11 == 0] <- NA
# The study has no clusters, so these are made up, with labels that repeat in every province.
election$unit <- election$id %% 5
designs <- list(
  stratified = svydesign(~1, strata = ~province, weights = ~weight, data = election),
  clustered = svydesign(~unit, strata = ~province, weights = ~weight, nest = TRUE, data = election),
  weighted = svydesign(~1, weights = ~weight, data = election),
  unweighted = svydesign(~unit, strata = ~province, weights = ~ I(0 * id + 1), nest = TRUE, data = election)
)
# It empties one stratum, and some units of others.
designs$domain <- subset(designs$clustered, province != "PE" & (unit > 1 | province == "ON") & urban == "urban")

settled <- function(formula, design, family) {
  # glm's weights are from the step before its last, so it is started again at its answer.
  start <- coef(do.call(svyglm, list(formula, design, family = family, control = tight)))
  do.call(svyglm, list(formula, design, family = family, start = start, control = tight))
}
summarised <- function(fit) list(estimate = unname(coef(fit)), std_error = unname(SE(fit)), df = fit$df.residual)
htest <- function(test) list(statistic = unname(c(test$statistic)), p_value = unname(c(test$p.value)))

answers <- lapply(designs, function(design) {
  logistic <- settled(no ~ gender + education, design, quasibinomial())
  ordinal <- svyolr(importance ~ gender + schooling, design, control = list(reltol = 1e-15))
  # svyranktest gives ties the plain mean of their ranks, which depends on the rows' order.
  shares <- coef(svymean(~importance, design))
  design <- update(design, rank = (cumsum(shares) - shares / 2)[devout + 1])
  by_education <- regTermTest(svyglm(rank ~ education, design), ~education)
  list(
    logistic = summarised(logistic),
    probit = summarised(settled(no ~ gender + schooling, design, quasibinomial("probit"))),
    linear = summarised(settled(schooling ~ gender * devout, design, gaussian())),
    poisson = summarised(settled(devout ~ gender + offset(log(schooling)), design, quasipoisson())),
    gamma = summarised(settled(schooling ~ gender + devout, design, Gamma("log"))),
    trials = summarised(settled(cbind(devout, schooling) ~ gender + no, design, quasibinomial())),
    ordinal = summarised(ordinal),
    education = with(regTermTest(logistic, ~education), list(statistic = c(Ftest), p_value = c(p))),
    standardised = sapply(c("Female", "Male"), USE.NAMES = FALSE, function(level) {
      risks <- predict(logistic, transform(model.frame(design), gender = level), type = "response", se.fit = FALSE)
      weighted.mean(risks, weights(design))
    }),
    tests = list(
      education = htest(svychisq(~ education + abortion, design)),
      gender = htest(svychisq(~ gender + abortion, design)),
      schooling = htest(svyttest(schooling ~ abortion, design)),
      importance = htest(svyttest(rank ~ abortion, design))
    ),
    by_education = c(by_education$p),
    svyranktest = unname(svyranktest(devout ~ abortion, design)$statistic),
    shares = unname(coef(svymean(~education, design))),
    mean = unname(coef(svymean(~schooling, design, na.rm = TRUE))),
    sd = sqrt(as.numeric(svyvar(~schooling, subset(design, !is.na(schooling))))),
    quartiles = unname(coef(svyquantile(~schooling, design, c(0.5, 0.25, 0.75), na.rm = TRUE, ci = FALSE)))
  )
})
json <- jsonlite::toJSON(answers, digits = I(11), pretty = TRUE, auto_unbox = TRUE)
writeLines(json, "tests/reference/survey.json")
