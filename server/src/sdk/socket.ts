import { statSync } from 'node:fs';
import { createConnection, type Socket } from 'node:net';
import { CurfewError, isCurfewError, messageOf } from '../protocol/errors';
import { socketPath, storeFile } from '../machine/paths';
import { Frames } from '../json-rpc/frames';
import { socketStream } from '../json-rpc/streams';
import { RpcClient } from '../json-rpc/rpc-client';

export function errorCode(error: unknown): unknown {
  return error instanceof Error && 'code' in error ? error.code : undefined;
}

/** Connects to the store's broker. Undefined means that none listens now. */
export async function dial(home: string): Promise<Socket | undefined> {
  try {
    if (!statSync(storeFile(home), { throwIfNoEntry: false })) throw notSetUp(home);
    return await connectTo(socketPath(home));
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ECONNREFUSED' || code === 'ECONNRESET') return undefined;
    throw explainUnreachable(error, home);
  }
}

export function notSetUp(home: string): CurfewError {
  return new CurfewError('not_set_up', `Curfew is not set up in ${home}.`, 'Run `curfew init`.');
}

/** Says what an error from the OS means for someone who is trying to reach, or start, a broker. */
export function explainUnreachable(error: unknown, home: string): CurfewError {
  if (isCurfewError(error)) return error;
  if (errorCode(error) === 'EPERM') {
    return new CurfewError(
      'sandboxed',
      "Blocked by the agent's sandbox; use the MCP tools.",
      'The server `curfew mcp` runs outside the sandbox, and makes the same calls.',
    );
  }
  return new CurfewError(
    'broker_unreachable',
    `Cannot reach the broker of ${home}: ${messageOf(error)}`,
    errorCode(error) === 'EACCES'
      ? "To use another OS user's broker, set CURFEW_URL and CURFEW_TOKEN_FILE."
      : 'Check that CURFEW_HOME names a store that this user can write to.',
  );
}

function connectTo(path: string): Promise<Socket> {
  return new Promise((resolve, reject) => {
    const socket = createConnection(path, () => resolve(socket));
    socket.on('error', (error) => {
      // The broker is there, and its queue of new connections is full.
      if (socket.pending && errorCode(error) === 'EAGAIN') setTimeout(() => resolve(connectTo(path)), 10);
      else reject(error);
    });
  });
}

export function clientOn(socket: Socket): RpcClient {
  const client = new RpcClient(socketStream(socket));
  const frames = new Frames(() => {
    const parts: Buffer[] = [];
    return {
      add: (bytes) => parts.push(bytes),
      finish: () => (parts.length === 1 ? parts[0] : Buffer.concat(parts)),
    };
  });
  socket.on('data', (chunk: Buffer) => {
    for (const bytes of frames.read(chunk)) client.receive(bytes);
  });
  socket.on('close', () => client.close());
  return client;
}
