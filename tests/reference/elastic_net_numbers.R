# Freezes glmnet's gaussian, Poisson and offset fits: Rscript tests/reference/elastic_net_numbers.R
suppressPackageStartupMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1, mxit = 1000)

case <- function(data, formula, family, penalties, precision = NULL) {
  list(data = strsplit(data, "::")[[1]], formula = formula, family = family,
       penalties = penalties, precision = precision)
}
cases <- list(
  houses = case("MASS::Boston", "medv ~ .", "gaussian", c(3, 0.5, 0.1, 0.01)),
  wages = case("carData::Salaries", "salary ~ rank * discipline + sex + yrs.service", "gaussian",
               c(9000, 2000, 300, 20)),
  wide = case("datasets::mtcars", "mpg ~ (disp + hp + drat + wt + qsec + vs + am + gear)^2",
              "gaussian", c(3, 1, 0.3, 0.1)),
  weighted = case("carData::Prestige", "prestige ~ education + log(income) + offset(women / 10)",
                  "gaussian", c(5, 1, 0.2, 0.01), precision = "census"),
  absences = case("MASS::quine", "Days ~ Eth * Age + Sex + Lrn", "poisson", c(3, 1, 0.2, 0.01)),
  claims = case("MASS::Insurance", "Claims ~ factor(District) + Group + Age + offset(log(Holders))",
                "poisson", c(5, 1, 0.2, 0.01)),
  births = case("MASS::birthwt", "low ~ age + smoke + offset(-lwt / 50)", "binomial",
                c(0.05, 0.02, 0.005, 0.001))
)

answer <- function(spec) {
  d <- getExportedValue(spec$data[1], spec$data[2])
  for (name in names(d)) if (is.factor(d[[name]])) {
    labels <- as.character(d[[name]])
    d[[name]] <- factor(labels, sort(unique(labels), method = "radix"))
  }
  frame <- model.frame(as.formula(spec$formula), d)
  x <- model.matrix(terms(frame), frame)[, -1]
  offset <- model.offset(frame)
  rows <- round(seq(1, nrow(x), length.out = 8))
  paths <- lapply(c(0, 0.4, 1), function(mixture) {
    fit <- glmnet(x, model.response(frame), spec$family, alpha = mixture, offset = offset,
                  weights = if (!is.null(spec$precision)) d[[spec$precision]],
                  lambda = spec$penalties, thresh = 1e-20, maxit = 1e8)
    means <- predict(fit, x[rows, ], newoffset = offset[rows], type = "response")
    list(mixture = mixture, means = unname(t(means)),
         estimates = unname(t(as.matrix(coef(fit)))))
  })
  c(Filter(Negate(is.null), spec), list(rows = rows - 1, paths = paths))
}

lines <- vapply(cases, function(spec) {
  jsonlite::toJSON(answer(spec), auto_unbox = TRUE, digits = I(7))
}, "")
writeLines(c("{", paste0('"', names(cases), '": ', lines, collapse = ",\n"), "}"),
           "tests/reference/elastic_net_numbers.json")
