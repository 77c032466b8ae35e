"""Entropy figures of an input, and baselines."""

from typing import Unpack

from rngwatch.analysis.models.baseline.file import require_replaceable
from rngwatch.analysis.models.expectation import baseline_samples
from rngwatch.api.options import (
    CommandSettings,
    EntropyOptions,
    LearnOptions,
    make_checker,
    read_settings,
    refuse_unknown,
)
from rngwatch.batch.learn import LearnedBaseline, learn_baseline
from rngwatch.config.analysis import EntropySettings
from rngwatch.config.formats import FormatSettings
from rngwatch.entropy.meter import EntropyMeter
from rngwatch.entropy.report import EntropyResult
from rngwatch.entropy.threads import threaded_jobs
from rngwatch.formats.input import Data, Input, OnProgress, common_form, named_members
from rngwatch.support.spelling import errors_in_keywords


@errors_in_keywords()
def entropy(
    data: Data,
    *,
    name: str | None = None,
    progress: OnProgress | None = None,
    **options: Unpack[EntropyOptions],
) -> EntropyResult:
    """Return the entropy figures of an array, bytes, a path or an open file.

    The keywords are the options of `rngwatch entropy`, such as `bits`, `limit` and `baseline`. Bad
    input or a bad value raises UserError.

    >>> entropy(bytes(1000)).min_entropy.value
    0.0
    """
    refuse_unknown(options, EntropyOptions)
    form, usual = read_settings(FormatSettings, options), None
    if options.get("baseline"):
        checker, form = make_checker(options)
        usual = baseline_samples(checker.expect)
    limit = read_settings(EntropySettings, options).limit
    source = Input(data, form, name, progress)
    with threaded_jobs() as jobs:
        meter = EntropyMeter(source.form.sample_bits, limit=limit, jobs=jobs)
        for packed in source:
            meter.feed(packed)
            if meter.full:
                break
        figures = meter.finish(source.spare, source.spare_bits)
    notes = [*filter(None, [source.doubt or source.decoder.distortion]), *source.notes]
    return EntropyResult(**vars(figures), stream=source.name, notes=notes, baseline=usual)


@errors_in_keywords()
def learn(
    data: Data, *more: Data, progress: OnProgress | None = None, **options: Unpack[LearnOptions]
) -> LearnedBaseline:
    """Return the baseline of one or more known-good captures of a raw noise source.

    The keywords are the options of `rngwatch learn`, such as `bits`. Bad input, a bad value or a
    capture that is unfit raises UserError.
    """
    refuse_unknown(options, LearnOptions)
    form = read_settings(FormatSettings, options)
    own = read_settings(CommandSettings, options)
    if output := own.output:
        require_replaceable(output)
    sources = [Input(each, form, name, progress) for each, name in named_members((data, *more))]
    limit, force = read_settings(EntropySettings, options).limit, own.force
    learned = learn_baseline(sources, common_form(sources).sample_bits, limit, force)
    return learned.save(output) if output else learned
