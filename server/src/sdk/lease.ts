/** The client's side of a lease: the run of a process that the broker cannot see, held by a secret. */
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runtimeFolder, shortName } from '../machine/paths';
import { invalid, messageOf } from '../protocol/errors';
import { version } from '../protocol/version';
import { agentProcess, isSharedHost, thisProcess } from './agent-process';
import type { Connection, ConnectOptions } from './client';
import { placeOf } from './local';
import { errorCode } from './socket';
import { spawnDetached } from './spawn';
import { readToken } from './web-socket';

/** Opens a connection, and asks to resume the run of this secret. */
type Resume = (secret: string | undefined) => Promise<Connection>;

/** Returns a function that connects, each time as the same run for as long as its lease is renewed. */
export function leaseHolder(options: ConnectOptions): (resume: Resume) => Promise<Connection> {
  const { runFile, shareRun } = options;
  if (!runFile && shareRun) return agentLeaseHolder(options);
  const secret = runFile ? secretInFile(runFile) : secretInMemory();
  return (resume) => joinRun(resume, options, secret);
}

async function joinRun(resume: Resume, options: ConnectOptions, secret: RunSecret): Promise<Connection> {
  const known = secret.read();
  const connection = await resume(known);
  const issued = connection.broker.run_secret;
  try {
    if (issued !== undefined && issued !== known) {
      // Another process of this agent was given a run first, and that one counts.
      if (secret.read() !== known) {
        connection.close();
        return await joinRun(resume, options, secret);
      }
      secret.write(issued);
    }
  } catch (error) {
    connection.close();
    throw error;
  }
  renewLease(connection, options);
  return connection;
}

/** A renewal that fails, is not answered in time or finds the run ended closes the connection. */
function renewLease(connection: Connection, { client }: ConnectOptions): void {
  const { run_secret, lease_ms } = connection.broker;
  if (lease_ms === undefined) return;
  const everyMs = Math.ceil(Math.min(lease_ms / 3, 30_000));
  const renew = async () => {
    const hello = { version, client, run_secret };
    const answer = await connection.request('hello', hello, AbortSignal.timeout(lease_ms));
    if (answer.run_secret !== run_secret) connection.close();
  };
  const timer = setInterval(() => void renew().catch((error: unknown) => connection.close(error)), everyMs);
  connection.onClose(() => clearInterval(timer));
}

/**
 * Each CLI call is a process of its own, and between calls there is none to renew the lease. So the call
 * that is given a new run leaves a keeper behind, which renews it for as long as the agent lives.
 * A shared host outlives its conversations, so there a keeper watches the conversation's MCP server.
 */
function agentLeaseHolder(options: ConnectOptions): (resume: Resume) => Promise<Connection> {
  const { url, tokenFile, conversation, servesConversation } = options;
  let kept: string | undefined;
  return async (resume) => {
    const agent = agentProcess();
    const name = [url ?? placeOf(options).home, tokenFile && readToken(tokenFile), agent];
    const runFile = join(runtimeFolder(), `${shortName(name.concat(conversation ?? []).join())}.run`);
    const watched = servesConversation && isSharedHost(agent) ? thisProcess() : agent;
    const secret = secretInFile(runFile);
    const keep = (current: string | undefined) => {
      if (current !== kept) startKeeper(watched, runFile, options);
      kept = current;
    };
    const write = (issued: string) => {
      secret.write(issued);
      keep(issued);
    };
    const connection = await joinRun(resume, options, { read: () => secret.read(), write });
    if (watched !== agent) keep(connection.broker.run_secret);
    return connection;
  };
}

function startKeeper(watched: string, runFile: string, options: ConnectOptions): void {
  const { home, dist } = placeOf(options);
  const keeper = spawnDetached(join(dist, 'run-keeper.js'), [watched], {
    ...(options.url ? { CURFEW_URL: options.url } : { CURFEW_HOME: home }),
    CURFEW_TOKEN_FILE: options.tokenFile && resolve(options.tokenFile),
    CURFEW_CA_FILE: options.caFile && resolve(options.caFile),
    CURFEW_RUN_FILE: runFile,
    NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS,
  });
  keeper.stdin.destroy();
  keeper.stdout.destroy();
  keeper.on('error', () => undefined).unref();
}

/** Where a WebSocket client keeps the secret that resumes its run. */
interface RunSecret {
  read(): string | undefined;
  write(secret: string): void;
}

function secretInMemory(): RunSecret {
  let kept: string | undefined;
  return { read: () => kept, write: (secret) => void (kept = secret) };
}

/** A secret that several processes share. The file may be missing or empty, but holds nothing else. */
export function secretInFile(file: string): RunSecret {
  const unusable = (cause: string) =>
    invalid(`Cannot keep the run in ${file}: ${cause}`, 'Set CURFEW_RUN_FILE to a new file of your own.');
  return {
    read() {
      let text: string;
      try {
        text = readFileSync(file, 'utf8');
      } catch (error) {
        if (errorCode(error) === 'ENOENT') return undefined;
        throw unusable(messageOf(error));
      }
      const secret = /^curfew-run 1 (\S+)\n$/.exec(text)?.[1];
      if (secret === undefined && text !== '') throw unusable('it holds something else.');
      return secret;
    },
    write(secret) {
      const draft = `${file}.${process.getBuiltinModule('node:crypto').randomUUID()}`;
      try {
        writeFileSync(draft, `curfew-run 1 ${secret}\n`, { mode: 0o600, flag: 'wx' });
        renameSync(draft, file);
      } catch (error) {
        throw unusable(messageOf(error));
      }
    },
  };
}
