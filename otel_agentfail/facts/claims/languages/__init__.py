"""One record for each language that is read."""

from typing import Final

from otel_agentfail.facts.claims.languages import de, en, es, fr, ja, ko, pt, ru, zh

# Japanese comes before Chinese, whose characters it shares. English comes first, and so wins a tie.
LANGUAGES: Final = (
    *(en.ENGLISH, es.SPANISH, pt.PORTUGUESE, de.GERMAN, fr.FRENCH),
    *(ja.JAPANESE, ko.KOREAN, zh.CHINESE, ru.RUSSIAN),
)
