// All that Curfew uses of ssh2 beyond its public API. The tests against a real sshd guard each upgrade.
import type { Client, ClientChannel, ParsedKey } from 'ssh2';
import type { Source } from '../../core/output';
import { certificateAlgorithm, isCertificate, plainType } from './certificates';
import { type KeySigner, loadSsh2 } from './keys';
import { strings } from './wire';

type Opened = (error: Error | undefined, channel: ClientChannel) => void;
type OfferedKey = ParsedKey & { signer: KeySigner };

interface Protocol {
  session(id: number, window: number, packetSize: number): void;
  exec(id: number, command: string, wantReply: boolean): void;
  signal(id: number, name: string): void;
  authPK(user: string, key: OfferedKey, algorithm?: string, sign?: (data: Buffer) => void): void;
  _authsQueue: string[];
  _cipher: { encrypt(packet: Buffer): void };
  _packetRW: { write: { allocStart: number; alloc(size: number): Buffer; finalize(packet: Buffer): Buffer } };
}

interface PrivateClient {
  _protocol: Protocol;
  _chanMgr: { add(opened: Opened & { type: string }): number };
}

interface PrivateChannel {
  _client: PrivateClient;
  _callbacks: ((failed: boolean) => void)[];
  _waitChanDrain: boolean;
  incoming: { state: string; window: number };
  outgoing: { id: number; state: string };
}

const windowBytes = 2 * 1024 * 1024;
const packetBytes = 32 * 1024;

/** The first half of `Client.exec`, which leaves no moment between opening a session and sending the command. */
export function openSession(client: Client): Promise<ClientChannel> {
  const { _protocol, _chanMgr } = client as unknown as PrivateClient;
  return new Promise((resolve, reject) => {
    const opened: Opened = (error, channel) => (error ? reject(error) : resolve(keepOpen(channel)));
    _protocol.session(_chanMgr.add(Object.assign(opened, { type: 'session' })), windowBytes, packetBytes);
  });
}

/**
 * Node destroys a stream once both directions have ended, and ssh2 then closes the session. But a command
 * can outlive its output, and a closed session can carry no kill.
 */
function keepOpen(channel: ClientChannel): ClientChannel {
  return Object.assign(channel, { destroy: () => channel });
}

/** The second half: writes the request at once. A session that closes first gives no answer. */
export function requestExec(channel: ClientChannel, command: string, answered: (accepted: boolean) => void) {
  const { _client, _callbacks, incoming, outgoing } = channel as unknown as PrivateChannel;
  _callbacks.push((failed) => {
    if (incoming.state !== 'closed') answered(!failed);
  });
  _client._protocol.exec(outgoing.id, command, true);
}

/**
 * Pauses a session by granting the host no more window. Pausing its stdout would not do: each write to stderr
 * would renew the window that the two share, and stdout would pile up. Each `pause` needs one `resume`.
 */
export function windowOf(channel: ClientChannel): Source {
  const session = channel as unknown as PrivateChannel;
  return {
    // ssh2 renews the window only when it believes that less than half is left.
    pause: () => (session.incoming.window += windowBytes),
    resume() {
      session.incoming.window -= windowBytes;
      session._waitChanDrain = true;
      channel._read(0);
    },
  };
}

/** `Channel.signal` sends nothing once stdin has ended, though the protocol allows it until the close. */
export function requestKill(channel: ClientChannel): void {
  const { _client, outgoing } = channel as unknown as PrivateChannel;
  if (['open', 'eof'].includes(outgoing.state)) _client._protocol.signal(outgoing.id, 'KILL');
}

/** Wraps signers as the parsed keys that ssh2 requires. They work only after `signWithSigners`. */
export async function asKeys(signers: KeySigner[]): Promise<ParsedKey[]> {
  const parsed = (await loadSsh2()).utils.parseKey(strings('ssh-ed25519', Buffer.alloc(32)));
  return signers.map((signer) =>
    Object.assign(Object.create(parsed) as ParsedKey, {
      signer,
      type: plainType(signer.blob),
      getPublicSSH: () => signer.blob,
      isPrivateKey: () => true,
    }),
  );
}

/**
 * ssh2 names one algorithm in both a login request and its signature, and for a certificate the two
 * differ. So it is left to build the data to be signed, and the signed request is sent from here.
 */
export function signWithSigners(client: Client, failed: (error: unknown) => void): void {
  const protocol = (client as unknown as PrivateClient)._protocol;
  const authPK = protocol.authPK.bind(protocol);
  protocol.authPK = (user, key, algorithm = key.type, signing) => {
    const sendSigned = async (data: Buffer) => {
      const signature = await key.signer.sign(data, algorithm);
      const afterSessionId = data.subarray(4 + data.readUInt32BE());
      sendLoginRequest(protocol, Buffer.concat([afterSessionId, strings(signature)]));
    };
    const named = isCertificate(key.signer.blob) ? certificateAlgorithm(algorithm) : algorithm;
    authPK(user, key, named, signing && ((data) => void sendSigned(data).catch(failed)));
  };
}

function sendLoginRequest(protocol: Protocol, payload: Buffer): void {
  const writer = protocol._packetRW.write;
  const packet = writer.alloc(payload.length);
  packet.set(payload, writer.allocStart);
  protocol._authsQueue.push('publickey');
  protocol._cipher.encrypt(writer.finalize(packet));
}
