import { fork } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { cleanEnvironment } from '../sdk/spawn';
import type { DemoFolders } from './narrator';

/** A tool's result: its `key=value` lines, and what the target said. */
export interface ToolAnswer {
  fields: Partial<Record<string, string>>;
  output: string[];
}

export type DemoAgent = ReturnType<typeof startAgent>;

/** Starts the agent's process. It runs from a copy, so that cards name it as itself and not as Curfew. */
export function startAgent(place: DemoFolders) {
  const script = join(place.folder, 'demo-agent.cjs');
  copyFileSync(join(place.dist, 'demo-agent.js'), script);
  const child = fork(script, [join(place.dist, 'curfew.js'), place.home], { env: cleanEnvironment() });
  const gone = new AbortController();
  child.once('exit', () => gone.abort(new Error('The demo’s agent has exited.')));
  const heard: string[] = [];
  return {
    /** Every result, word for word. */
    heard,
    async call(name: string, input: Record<string, unknown>): Promise<ToolAnswer> {
      child.send({ name, arguments: input });
      const [text] = (await once(child, 'message', { signal: gone.signal })) as [string];
      heard.push(text);
      return read(text);
    },
    stop: () => void child.kill(),
  };
}

function read(text: string): ToolAnswer {
  const [status = ''] = text.split('\nTags ending in ');
  const pairs = [...status.matchAll(/^(\w+)=(.*)$/gm)].map(([, key = '', value]) => [key, value] as const);
  const output = /^<(?:body|stdout)-\w+>\n([^]*?)\n<\//m.exec(text)?.[1]?.split('\n') ?? [];
  return { fields: Object.fromEntries(pairs), output };
}
