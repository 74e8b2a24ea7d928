# Freezes what lmerTest and emmeans say after a mixed fit: Rscript tests/reference/mixed_verbs.R
suppressPackageStartupMessages({
  library(lmerTest)
  library(emmeans)
})
invisible(Sys.setlocale("LC_COLLATE", "C"))

# As the data read from a CSV file: codes are numbers, and levels are in alphabetical order.
read_data <- function(package, name) {
  found <- get(data(list = name, package = package, envir = environment()))
  as.data.frame(lapply(found, function(x) type.convert(as.character(x), as.is = FALSE)))
}
tight <- lmerControl(optimizer = "bobyqa")

linear <- function(package, name, formula) {
  data <- read_data(package, name)
  fit <- lmer(as.formula(formula), data, control = tight)
  tests <- anova(fit, type = 2)
  rows <- round(seq(1, nrow(data), length.out = 6))
  list(data = c(package, name), formula = formula, rows = rows - 1, aic = AIC(fit), bic = BIC(fit),
       statistic = I(tests$`F value`), df_denominator = I(tests$DenDF),
       predicted = unname(fitted(fit)[rows]), leverage = unname(hatvalues(fit)[rows]))
}

pups <- read_data("nlme", "RatPupWeight")
both <- lmer(weight ~ Treatment * sex + Lsize + (1 | Litter), pups, control = tight)
means <- emmeans(both, ~ Treatment | sex, weights = "proportional", lmer.df = "satterthwaite")
contrasts <- as.data.frame(confint(contrast(means, "trt.vs.ctrl"), adjust = "none"))

sleep <- function(formula) lmer(formula, sleepstudy, control = tight)
slopes <- sleep(Reaction ~ Days + (Days | Subject))
intercepts <- sleep(Reaction ~ Days + (1 | Subject))

bacteria <- glmer(y ~ trt * week + (1 | ID), read_data("MASS", "bacteria"), binomial,
                  control = glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12))
additive <- update(bacteria, . ~ . - trt:week)

mothers <- glmer(immun ~ kid2p + rural + (1 | mom), read_data("mlmRev", "guImmun"), binomial,
                 nAGQ = 100, control = glmerControl(optimizer = "bobyqa"))

answers <- list(
  linear = list(
    pups = linear("nlme", "RatPupWeight", "weight ~ Treatment * sex + Lsize + (1 | Litter)"),
    chicks = linear("datasets", "ChickWeight", "weight ~ Time + factor(Diet) + (Time | Chick)"),
    oats = linear("nlme", "Oats", "yield ~ factor(nitro) * Variety + (1 | Block/Variety)"),
    scots = linear("mlmRev", "ScotsSec", "attain ~ verbal + sex + (1 | primary) + (1 | second)")),
  contrasts = list(estimate = contrasts$estimate, conf_low = contrasts$lower.CL),
  statistics = list(
    fixed = anova(sleep(Reaction ~ 1 + (Days | Subject)), slopes)$Chisq[2],
    slope = ranova(slopes)$LRT[2], intercept = ranova(intercepts)$LRT[2],
    correlation = anova(sleep(Reaction ~ Days + (Days || Subject)), slopes, refit = FALSE)$Chisq[2]),
  bacteria = c(drop1(additive, test = "Chisq")$LRT[-1], drop1(bacteria, test = "Chisq")$LRT[-1]),
  mothers = list(estimates = unname(fixef(mothers)), std_dev = unname(getME(mothers, "theta")),
                 log_likelihood = c(logLik(mothers))))

lines <- vapply(answers, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(9))
writeLines(c("{", paste0('"', names(answers), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/mixed_verbs.json")
