import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { reveal, sideParts } from '../../fronts/rpc/handlers/log';
import { limits } from '../../protocol/limits';
import type { ParsedParams } from '../../protocol/methods';
import type { Entry } from '../../store/ledger';
import type { RevealedRecord } from './protocol/methods';

/** In JSON, a character takes at most six bytes. */
const mostCharacters = limits.messageBytes / 2 / 6;

/** As `log/reveal`, with each record held to its share of one answer. */
export async function revealView(parts: BrokerParts, params: ParsedParams<'timeline/reveal'>, by: string) {
  const share = Math.floor(mostCharacters / params.seqs.length);
  const revealed = await reveal(parts, params, by, (entry) => within(share, entry));
  return { records: [...revealed.values()] };
}

/** An agent that pads its commands must not make the answer too large to send. */
function within(characters: number, entry: Entry): RevealedRecord {
  const whole = sideParts(entry);
  if (Buffer.byteLength(JSON.stringify(whole)) <= 6 * characters) return whole;
  const submitted = entry.protected?.submitted;
  const start = typeof submitted === 'string' ? { submitted: submitted.slice(0, characters) } : undefined;
  return { seq: entry.seq, protected: start, cut: true };
}
