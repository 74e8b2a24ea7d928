# Rscript tests/reference/discriminants.R > tests/reference/discriminants.json
library(MASS)
births <- predict(lda(low ~ factor(race) + factor(smoke) + age + lwt, birthwt))$posterior
irises <- predict(lda(Species ~ ., iris))$posterior
rows <- function(posterior) unname(posterior[seq(1, nrow(posterior), by = 10), ])
cat(jsonlite::toJSON(list(births = rows(births), irises = rows(irises)), digits = 10), "\n")
