"""Forward log-softmax."""

from softmax import cases_of


def cases():
    return cases_of("log_softmax")
