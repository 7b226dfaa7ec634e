"""Refusing, before the full model is trained, what no model for a chip could do."""

import numpy as np

from deltarule.model.device.program import refuse_text
from deltarule.model.features import Feature, Features
from deltarule.model.network import Network
from deltarule.model.trained import Trained
from deltarule.settings.device import Fitting
from deltarule.settings.training import Plan
from deltarule.training.device.budget import Budget
from deltarule.training.device.students import Students
from deltarule.training.encoding.features import learn_scaling
from deltarule.training.fit import Job
from deltarule.training.ranges import learn_ranges
from deltarule.training.setup import link_for


def check_feasible(job: Job, options: Fitting) -> None:
    """The smallest student's size depends on the columns and the link, so an untrained teacher will do."""
    if not (budget := Budget.of(options)):
        refuse_text(job.start or _untrained(job), "C")
        return
    teacher, sample = _untrained(job), job.data.sample
    answers = np.zeros((len(sample.inputs), teacher.head.width))
    Students(teacher, sample.inputs.astype(float), answers, budget)  # which refuses a budget that holds none


def _untrained(job: Job) -> Trained:
    """A model with one feature for each input that varies, and no hidden layer."""
    data, columns = job.data, job.data.schema.inputs
    varying = [j for j, column in enumerate(columns) if not column.constant] or [0]
    features = Features(Feature(j, match=bool(columns[j].labels)) for j in varying)
    link = link_for(Plan(method=job.options.method, cycles=0), data, job.options)
    scaling = learn_scaling(data, "none" if job.options.scale == "none" else "range")
    network = Network((len(features), len(scaling.scale)), "relu", link)
    return Trained(data.schema, features, scaling, (network,), ranges=learn_ranges(data))
