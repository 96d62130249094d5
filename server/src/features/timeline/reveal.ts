import type { BrokerParts } from '../../fronts/rpc/broker-parts';
import { paced } from '../../platform/wait';
import { CurfewError } from '../../protocol/errors';
import { limits } from '../../protocol/limits';
import type { ParsedParams } from '../../protocol/methods';
import type { Entry } from '../../store/ledger';
import type { RevealedRecord } from './protocol/methods';

/** In JSON, a character takes at most six bytes. */
const mostCharacters = limits.messageBytes / 2 / 6;

/** One record in the ledger covers the whole look, and it is on disk before any value is given. */
export async function reveal(
  { shown, recorder }: BrokerParts,
  { seqs, ledger }: ParsedParams<'timeline/reveal'>,
  by: string,
) {
  const records: RevealedRecord[] = [];
  const share = Math.floor(mostCharacters / seqs.length);
  for await (const entry of paced(shown.of(ledger).readEach(seqs))) records.push(within(share, entry));
  if (records.length < new Set(seqs).size)
    throw new CurfewError('not_found', 'The ledger lacks some of those records.');
  await recorder.record({ kind: 'protected_revealed', by, seqs, ledger });
  return { records };
}

/** An agent that pads its commands must not make the answer too large to send. */
function within(characters: number, { seq, protected: concealed, diagnostic }: Entry): RevealedRecord {
  const whole = { seq, protected: concealed, diagnostic };
  if (Buffer.byteLength(JSON.stringify(whole)) <= 6 * characters) return whole;
  const submitted = concealed?.submitted;
  const start = typeof submitted === 'string' ? { submitted: submitted.slice(0, characters) } : undefined;
  return { seq, protected: start, cut: true };
}
