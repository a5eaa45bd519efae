"""What an alert can be about: one type for each event, with its numbers. `services.wording` has the words.

Events are stored as JSON under their tags. So a released event keeps its tag and its fields, a new field
needs a default, and a number is never NaN or infinite: what is unknown is None.
"""

from services.core.events.base import StoredSentence
from services.core.events.book import BookEvent
from services.core.events.digest import Digest
from services.core.events.feed import FeedEvent
from services.core.events.market import MarketEvent

AnyEvent = MarketEvent | FeedEvent | BookEvent | Digest | StoredSentence
