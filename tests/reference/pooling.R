# Freezes mice's completed tables and its pooling of them: Rscript tests/reference/pooling.R
# D1 needs the package mitml.
suppressPackageStartupMessages(library(mice))

data <- airquality[c("Ozone", "Solar.R", "Wind", "Temp", "Month")]
imputed <- mice(data, m = 7, seed = 1, printFlag = FALSE)
tables <- complete(imputed, "all")
tight <- glm.control(epsilon = 1e-15, maxit = 100)

answer <- function(formula, smaller, family) {
  fit <- function(formula) as.mira(lapply(tables, function(table) {
    if (family == "gaussian") return(lm(as.formula(formula), table))
    first <- glm(as.formula(formula), family, table, control = tight)
    # glm's covariance is that of its last iteration but one.
    glm(as.formula(formula), family, table, control = tight, start = coef(first))
  }))
  fits <- fit(formula)
  pooled <- pool(fits)
  table <- summary(pooled, conf.int = TRUE)
  test <- D1(fits, fit(smaller))$result
  list(
    formula = formula, smaller = smaller, family = family,
    tidy = list(estimate = table$estimate, std_error = table$std.error, df = table$df,
                p_value = table$p.value, conf_low = table$`2.5 %`, conf_high = table$`97.5 %`,
                missing_information = pooled$pooled$fmi),
    d1 = list(statistic = test[1], df = test[2], df_denominator = test[3], p_value = test[4]),
    r_squared = if (family == "gaussian") pool.r.squared(fits)[1]
  )
}

answers <- list(
  drawn = lapply(imputed$imp[c("Ozone", "Solar.R")], function(values) unname(as.list(values))),
  models = list(
    linear = answer("log(Ozone) ~ Solar.R + factor(Month) + Wind * Temp",
                    "log(Ozone) ~ Solar.R + Wind * Temp", "gaussian"),
    logistic = answer("I(Temp > 78) ~ Ozone + Solar.R + Wind", "I(Temp > 78) ~ Wind", "binomial"),
    counts = answer("Ozone ~ Solar.R + Wind + Temp", "Ozone ~ Temp", "quasipoisson")
  )
)
jsonlite::write_json(answers, "tests/reference/pooling.json", auto_unbox = TRUE, digits = I(15),
                     null = "null")
