"""What is predicted: one Task for each kind of target."""

from forestcli.model.task.base import Prediction, Task
from forestcli.model.task.classification import Classification
from forestcli.model.task.counts import Counts
from forestcli.model.task.regression import LogRegression, Regression

__all__ = ["Classification", "Counts", "LogRegression", "Prediction", "Regression", "Task"]
