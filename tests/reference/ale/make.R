# Writes iml.csv: iml's accumulated local effects of a formula that the tests also compute.
# Run it in this folder: Rscript make.R
library(iml)

cars <- read.csv("../data/cars93.csv", stringsAsFactors = TRUE)
cars <- cars[c("Type", "DriveTrain", "Cylinders", "Origin", "Horsepower", "Weight", "EngineSize")]
formula <- function(model, newdata) {
  letters <- function(column) nchar(as.character(column))
  with(newdata, sqrt(Horsepower) * EngineSize + (Weight > 3000) * Horsepower / 9 +
    letters(Type)^2 * Weight / 1000 + letters(DriveTrain) * EngineSize * letters(Origin) +
    match(Cylinders, c("3", "4", "5", "6", "8", "rotary"))^2 * log(Horsepower))
}
predictor <- Predictor$new(data = cars, predict.function = formula)
effect <- function(feature, grid = NULL) {
  found <- FeatureEffect$new(predictor, feature, method = "ale", grid.points = grid)$results
  data.frame(feature, grid = paste(grid, collapse = ","), value = as.character(found[[feature]]),
    effect = found$.value)
}
found <- c(lapply(names(cars), effect), list(
  effect("Horsepower", c(55, 92.5, 140, 200, 300)),
  effect("Weight", c(2400, 3000, 3100, 3700)) # some rows lie beyond each end
))
write.csv(do.call(rbind, found), "iml.csv", row.names = FALSE)
