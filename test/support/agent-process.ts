import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { MethodName, Params, Result } from '../../server/src/protocol/methods';
import { dist } from './programs';
import { scratch } from './scratch';

const script = `
const connected = require(process.argv[2]).connect();
process.on('disconnect', () => process.exit());
process.on('message', ([method, params]) =>
  connected
    .then((client) => client.request(method, params))
    .then((result) => process.send({ result }), ({ message }) => process.send({ error: message })),
);`;

export type AgentProcess = ReturnType<typeof startAgentProcess>;

/** An agent with a run of its own, whose actor is `NAME.cjs (node, pid N)`. It takes one request at a time. */
export function startAgentProcess(home: string, name: string) {
  const file = join(scratch(), `${name}.cjs`);
  writeFileSync(file, script);
  const child = fork(file, [join(dist, 'sdk.js')], { env: { CURFEW_HOME: home }, execArgv: [] });
  const exited = once(child, 'exit');
  return {
    async request<M extends MethodName>(method: M, params: Params<M>): Promise<Result<M>> {
      child.send([method, params]);
      const [{ result, error }] = await once(child, 'message');
      if (error) throw new Error(error);
      return result;
    },
    async stop() {
      child.kill();
      await exited;
    },
  };
}
