# Freezes glmnet's answers, run to a tight threshold: Rscript tests/reference/elastic_net.R
# Each case names its data and formula, so that the tests fit the same model from the JSON alone.
suppressPackageStartupMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1, pmin = 1e-12, mxit = 1000)

case <- function(data, formula, ordered = NULL, weights = NULL) {
  list(data = strsplit(data, "::")[[1]], formula = formula, ordered = ordered, weights = weights)
}
three <- c("Low", "Medium", "High")
schooling <- list(education = c("P", "S", "PS"))
cases <- list(
  births = case("MASS::birthwt", "low ~ age + log(lwt) + factor(race) * smoke + ordered(ftv)"),
  yes = case("carData::Chile", 'I(vote == "Y") ~ region + education * sex + income + statusquo',
             ordered = schooling),
  votes = case("carData::Chile", "vote ~ region + education + age + statusquo", ordered = schooling),
  irises = case("datasets::iris", "Species ~ ."),
  tenants = case("MASS::housing", "Sat ~ Infl + Type + Cont", weights = "Freq",
                 ordered = list(Sat = three, Infl = three)),
  nine_classes = case("MASS::Boston", "factor(rad) ~ rm + age + lstat + ordered(chas)")
)
penalties <- c(0.2, 0.05, 0.01, 0.002, 3e-4)
mixtures <- c(0, 0.4, 1)

read_cases <- function(spec) {
  d <- getExportedValue(spec$data[1], spec$data[2])
  for (name in names(d)) if (is.factor(d[[name]])) d[[name]] <- factor(as.character(d[[name]]))
  for (name in names(spec$ordered)) d[[name]] <- ordered(d[[name]], spec$ordered[[name]])
  na.omit(d)
}

answer <- function(spec) {
  d <- read_cases(spec)
  frame <- model.frame(as.formula(spec$formula), d)
  x <- model.matrix(terms(frame), frame)[, -1]
  y <- factor(model.response(frame))
  rows <- round(seq(1, nrow(x), length.out = 8))
  paths <- lapply(mixtures, function(mixture) {
    fit <- glmnet(x, y, if (nlevels(y) > 2) "multinomial" else "binomial", alpha = mixture,
                  weights = if (!is.null(spec$weights)) d[[spec$weights]],
                  lambda = penalties, thresh = 1e-16, maxit = 1e7)
    stopifnot(length(fit$lambda) == length(penalties))
    estimates <- coef(fit, s = penalties[3])
    if (is.list(estimates)) estimates <- do.call(cbind, estimates)
    list(mixture = mixture, probabilities = unname(predict(fit, x[rows, ], type = "response")),
         third_estimates = unname(drop(as.matrix(estimates))))
  })
  c(Filter(Negate(is.null), spec), list(penalties = penalties, rows = rows - 1, paths = paths))
}

lines <- vapply(cases, function(spec) {
  jsonlite::toJSON(answer(spec), auto_unbox = TRUE, digits = I(7))
}, "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/elastic_net.json")
