import type { Ledger } from '../../store/ledger';
import { eventOf } from '../../core/recorder';
import type { Closure } from '../../protocol/closure';
import type { Protected } from '../../protocol/events/calls';
import { MerkleTree } from '../../verify/merkle';
import type { Grant } from '../../core/grants/grant';

/** A call that succeeded, as `TARGET ACTION`. */
export interface Success {
  call: string;
  read: boolean;
}

const successesKept = 1000;

/** What a grant's records say, for its closure. */
export async function historyOf({ id, seq }: Grant, ledger: Ledger) {
  const before = ledger.size;
  const tree = new MerkleTree();
  const open = new Map<string, { action?: string; read: boolean }>();
  const successes = new Map<string, Success>();
  const inFlight: Closure['in_flight'] = [];
  const counts = { calls_succeeded: 0, denied_after_end: 0 };
  let ended = false;

  for await (const entry of ledger.read({ grant: id, after: seq - 1, before })) {
    tree.add(entry.hash);
    const event = eventOf(entry);
    if (event.kind === 'grant_ended') {
      ended = true;
    } else if (event.kind === 'call_refused') {
      if (event.reason === 'grant_ended' && !event.probe) counts.denied_after_end++;
    } else if (event.kind === 'token_refused') {
      counts.denied_after_end += event.attempts;
    } else if (event.kind === 'call_intent') {
      const submitted = (entry.protected as Protected | undefined)?.submitted;
      open.set(event.call, {
        action: submitted && `${event.target ?? ''} ${submitted}`,
        read: event.effect === 'read',
      });
    } else if (event.kind === 'call_result') {
      const { call, outcome, remote } = event;
      const { action, read = false } = open.get(call) ?? {};
      open.delete(call);
      if (ended || remote === 'may_still_run') inFlight.push({ call, outcome, remote });
      if (outcome !== 'ok') continue;
      counts.calls_succeeded++;
      if (action && successes.size < successesKept) successes.set(action, { call, read });
    }
  }
  const records = { before, count: tree.size, root: Buffer.from(tree.root(), 'hex').toString('base64') };
  return { successes, counts, inFlight, records };
}
