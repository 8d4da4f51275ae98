"""Audit: duplicates, copies and confounds, before any training."""

from pinxit.stages.audit import AuditedCollection, audit_collection
from pinxit.stages.ingest import IngestedCollection


def audit(photographs: IngestedCollection) -> AuditedCollection:
    """In the flow's own process, since its steps are too small to be worth a task each."""
    return audit_collection(photographs)
