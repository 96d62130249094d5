import { entriesOf, type KeptStream } from '../../server/src/core/output';
import type { Sender } from '../../server/src/core/sender';
import { CallOutput } from '../../server/src/output/call-output';
import type { StreamName } from '../../server/src/protocol/call';

export type SentWithOutput = Awaited<ReturnType<typeof sendAndKeep>>;

/** Sends a call as the gate does, and gives what was kept of each stream as its head and tail. */
export async function sendAndKeep<S extends Sender<never, never>>(
  sender: S,
  call: Omit<Parameters<S['send']>[0], 'output'>,
) {
  const kept = new CallOutput();
  const { sent, streams } = kept.finish(await sender.send({ ...call, output: kept.forSender() }));
  const output: Partial<Record<StreamName, ReturnType<typeof headAndTail>>> = {};
  for (const [name, stream] of entriesOf(streams)) output[name] = headAndTail(stream);
  return { ...sent, output };
}

function headAndTail({ bytes, cut = 0, sha256 }: KeptStream) {
  const mark = Buffer.from(cut > 0 ? `\n[… ${cut} bytes cut …]\n` : '');
  const at = cut > 0 ? bytes.indexOf(mark) : bytes.length;
  return { head: bytes.subarray(0, at), tail: bytes.subarray(at + mark.length), cut, sha256 };
}
