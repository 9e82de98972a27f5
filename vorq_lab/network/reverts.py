"""The contracts' errors, as exceptions. Each docstring is the sentence that the reader sees."""

from vorq_lab.errors import LabError


class Revert(LabError):
    """The contract refused a transaction, and changed nothing."""

    def __str__(self) -> str:
        return type(self).__doc__ or ""


class AlreadyExpired(Revert):
    """The order's expiry time has already passed."""


class AtCapacity(Revert):
    """The provider already holds as many jobs as its grant allows."""


class DuplicateJob(Revert):
    """This job has been posted before."""


class DuplicateOperator(Revert):
    """That wallet already belongs to a provider."""


class EmptyResultCid(Revert):
    """A settle must name its result."""


class EmptyTaskCid(Revert):
    """An order must name its task."""


class ExpiryTooFar(Revert):
    """An order may stay open for 24 hours at most."""


class InvalidOrderSignature(Revert):
    """The order was not signed by its owner."""


class ModelDisabled(Revert):
    """Curation has switched this model off for new orders."""


class ModelNotAllowed(Revert):
    """This model is not on the provider's list of allowed models."""


class NotAProvider(Revert):
    """The wallet that signed this request belongs to no provider."""


class NotCancellable(Revert):
    """A provider has claimed the job, so its client can no longer withdraw it."""


class NotClaimed(Revert):
    """Nobody holds this job: it was never claimed, or it has already ended."""


class NotCuration(Revert):
    """Only curation, the network's administrator, may do this."""


class NotDesignated(Revert):
    """The client reserved this order for another provider."""


class NotJobRegistry(Revert):
    """This would move reputation, and the job's registry is not authorised to."""


class NotListed(Revert):
    """Curation has unlisted this provider, so it can claim nothing."""


class NotOpen(Revert):
    """The order is no longer open: it was claimed or withdrawn, or it expired."""


class NotTheClaimant(Revert):
    """Only the provider that claimed a job can settle it or fail it."""


class NotTheOwner(Revert):
    """Only the client that posted an order can withdraw it."""


class SlaExpired(Revert):
    """The SLA has run out, so the job can only be failed or reclaimed."""


class SlaNotAllowed(Revert):
    """Curation does not allow an SLA of this length."""


class SlaNotExpired(Revert):
    """The job is still inside its SLA, so nobody can reclaim it yet."""


class StaleOp(Revert):
    """The signed time is too far from the chain's clock, or repeats an earlier request."""


class UnknownJob(Revert):
    """This registry has no such job."""


class UnknownModel(Revert):
    """No model has this id."""


class UnknownProvider(Revert):
    """The wallet that signed this claim belongs to no provider."""


class UnknownProviderId(Revert):
    """No provider has this id."""


class ZeroOperator(Revert):
    """A provider needs a wallet, and the zero address is nobody's."""


BY_NAME = {revert.__name__: revert for revert in Revert.__subclasses__()}
