"""A whole config, and what it means for one segment."""

import io
import re
import unicodedata
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_serializer, field_validator, model_validator
from ruamel.yaml import YAML

from lossmodel.config.base import Section
from lossmodel.config.baselines import Baselines
from lossmodel.config.claims import ClaimSettings
from lossmodel.config.experience import Experience
from lossmodel.config.exposure import ExposureSettings, Reported
from lossmodel.config.forecast import Forecast
from lossmodel.config.measures import Measures
from lossmodel.config.models import Model
from lossmodel.config.origin import Origin
from lossmodel.config.programme import Dependence, Programme, Simulation
from lossmodel.config.schedule import Schedule
from lossmodel.config.statements import Opinion
from lossmodel.config.study import Study
from lossmodel.config.terms import Terms
from lossmodel.config.values import Text


def label_key(label: str, match_case: bool = False) -> str:
    """What two spellings of one label have in common."""
    plain = " ".join(unicodedata.normalize("NFKC", label).split())
    return plain if match_case else plain.casefold()


class Override(Section):
    """One segment's own settings. Keys of `claims`, `forecast` and `measures` replace the book's singly."""

    claims: Terms = Field(Terms(), description="The segment's terms. `null` removes one that the book has.")
    models: dict[str, Model] | None = Field(None, min_length=1, description="The segment's candidates.")
    select: Text | None = Field(None, description="The segment's pinned model.")
    baselines: Baselines | None = Field(None, description="The segment's baselines.")
    opinions: list[Opinion] = Field(
        [], max_length=50, description="The segment's opinions, in place of the book's."
    )
    measures: Measures = Field(Measures(), description="The segment's figures.")
    forecast: Forecast = Field(Forecast(), description="The segment's forecast.")
    reported: Reported = Field({}, description="The segment's shares reported, in place of the book's.")


class Config(Section):
    """The top level of a config file."""

    name: Text = Field("claims", description="Names the folder of reports. Default: the config file's stem.")
    currency: Text | None = Field(
        None, description="A label for amounts, such as `EUR`. It converts nothing."
    )
    seed: int = Field(1, ge=0, lt=2**63, description="The same seed gives the same numbers.")
    claims: ClaimSettings = Field(description="The claim files and their terms.")
    experience: Experience | None = Field(None, description="The observation window; needs `claims.date`.")
    exposure: ExposureSettings | None = Field(None, description="A table of exposure, by period or segment.")
    reported: Reported = Field(
        {}, description="By year of loss, the share of its claims reported so far, such as `{2026: 80%}`."
    )
    forecast: Forecast = Field(Forecast(), description="The year and the business to forecast.")
    credibility: bool = Field(True, description="False to give no figures pooled across segments.")
    models: dict[str, Model] | None = Field(
        None,
        min_length=1,
        description="Models to fit and average, by name. Without it, the default candidates.",
    )
    select: Text | None = Field(None, description="Report this model, and not the average of all.")
    sampler: Literal["population", "nuts"] = Field(
        "population", description="`nuts` samples the mixtures with PyMC's NUTS, which is far slower."
    )
    baselines: Baselines | None = Field(
        None, description="Conjugate baselines. Without it, every one that applies, with weak priors."
    )
    opinions: list[Opinion] = Field(
        [], max_length=50, description="Experts' views of the claims. Those on one figure are pooled."
    )
    measures: Measures = Field(Measures(), description="The figures to report.")
    programme: Programme = Field(
        [],
        description="Reinsurance of the insured loss. Each step sees what those before it leave.",
    )
    dependence: Dependence | None = Field(None, description="How the segments' years move together.")
    simulation: Simulation = Field(Simulation(), description="The simulation of years.")
    segments: dict[Text, Override] = Field({}, description="Settings that differ, by segment name.")
    study: Study | None = Field(None, description="Run time and precision by sample size.")
    schedule: Schedule | None = Field(None, description="When `lossmodel serve` runs this config.")

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @field_validator("name")
    @classmethod
    def _a_folder_name(cls, name: str) -> str:
        if re.search(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', name) or len(name.encode()) > 200:
            raise ValueError(
                f"{name!r} cannot name a folder. Use a short name with no dot at either end "
                'and none of < > : " / \\ | ? *'
            )
        return name

    @model_validator(mode="after")
    def _splices_have_bodies(self) -> Self:
        for models in (self.models, *(override.models for override in self.segments.values())):
            if models and any(model.tail for model in models.values()):
                if self.claims.signed:
                    raise ValueError("a model with a tail needs positive amounts, but claims.signed is true")
                if all(model.tail for model in models.values()) and not all(
                    m.components for m in models.values()
                ):
                    raise ValueError("a spliced model needs components, or other models to be its body")
        return self

    @field_serializer("segments")
    def _only_what_differs(self, segments: dict[str, Override]) -> dict[str, Any]:
        # An absent key inherits, while null removes: the two must stay apart.
        return {
            name: override.model_dump(mode="json", by_alias=True, exclude_unset=True)
            for name, override in segments.items()
        }

    @property
    def origin(self) -> Origin:
        return self._origin

    def written_at(self, origin: Origin) -> Self:
        located = self.model_copy()
        located._origin = origin
        return located

    def for_segment(self, name: str) -> Self:
        """The settings that hold for one segment, with no overrides left in them."""
        changes: dict[str, Any] = {"segments": {}}
        for label, override in self.segments.items():
            if label_key(label, self.claims.match_case) == label_key(name, self.claims.match_case):
                changes |= _given(override)
                changes["claims"] = self.claims.model_copy(update=_given(override.claims))
                changes["forecast"] = self.forecast.model_copy(update=_given(override.forecast))
                changes["measures"] = self.measures.model_copy(update=_given(override.measures))
        return self.model_copy(update=changes)

    def as_yaml(self) -> str:
        """Every setting, defaults included, as a config file that loads from any folder."""
        settings = self.model_dump(mode="json", by_alias=True, exclude_none=True)
        settings["segments"] = self._only_what_differs(self.segments)
        yaml = YAML(typ="safe", pure=True)
        yaml.default_flow_style = False
        yaml.width = 4096
        yaml.representer.sort_base_mapping_type_on_output = False
        text = io.StringIO()
        yaml.dump(settings, text)
        return text.getvalue()


def _given(section: Section) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}
