// A client for ssh-agent. The one in ssh2 leaves out the agent's certificates and hardware keys.
import { connect } from 'node:net';
import { SshFailure } from './failure';
import type { KeySigner } from './keys';
import { strings, uint32, WireReader } from './wire';

const listRequest = 11;
const signRequest = 13;
const rsaFlags: Record<string, number> = { 'rsa-sha2-256': 2, 'rsa-sha2-512': 4 };
const listWaitMs = 10_000;
/** Long enough for a person to confirm the use of a key. */
const signWaitMs = 30_000;

export async function agentSigners(socket: string): Promise<KeySigner[]> {
  const list = await ask(socket, listRequest, Buffer.alloc(0), listWaitMs);
  const signers: KeySigner[] = [];
  for (let left = list.uint32(); left > 0; left--) {
    const blob = list.string();
    list.string(); // The comment.
    const sign = async (data: Buffer, algorithm: string) => {
      const request = Buffer.concat([strings(blob, data), uint32(rsaFlags[algorithm] ?? 0)]);
      return (await ask(socket, signRequest, request, signWaitMs)).string();
    };
    signers.push({ blob, sign });
  }
  return signers;
}

/** The type of a successful reply is one more than its request's. */
async function ask(path: string, type: number, body: Buffer, waitMs: number): Promise<WireReader> {
  const reply = await exchange(path, Buffer.concat([Buffer.of(type), body]), waitMs).catch(() => {
    throw new SshFailure(
      'auth',
      'The ssh-agent does not answer.',
      'Start and unlock it. If its socket has moved, an approver runs `curfew target rotate`.',
    );
  });
  if (reply[0] !== type + 1) throw new SshFailure('auth', 'The ssh-agent refused to use the key.');
  return new WireReader(reply.subarray(1));
}

async function exchange(path: string, request: Buffer, waitMs: number): Promise<Buffer> {
  const socket = connect({ path, signal: AbortSignal.timeout(waitMs) });
  socket.write(strings(request));
  let received = Buffer.alloc(0);
  for await (const chunk of socket as AsyncIterable<Buffer>) {
    received = Buffer.concat([received, chunk]);
    if (received.length >= 4 && received.length >= 4 + received.readUInt32BE()) break;
  }
  return new WireReader(received).string();
}
