"""What a result says, by the codes of its sentences rather than by their words."""

import spikeising as si


def codes(result):
    """The codes of a result's explanation, notes, cautions and advice, and of any reason."""
    found = {caution.check for caution in (*result.cautions, *getattr(result, "advice", ()))}
    if isinstance(result, si.Cohort):
        notes = [note for each in result.table.index for note in result.explanation_of(each)]
    elif isinstance(result, si.ReplayResult):
        return found | codes(result.network)
    else:
        notes = [*result.explanation, *result.notes, *filter(None, [result.reason])]
    return found | {note.code for note in notes}
