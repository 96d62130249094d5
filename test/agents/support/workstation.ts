/** A scratch home with one real agent in it, and conversations in which the test plays the model. */
import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { eventually } from '../../support/eventually';
import { scratch } from '../../support/scratch';
import { cliScript, type Store } from '../../support/store';
import { agentsFolder, type RealAgent } from './agents';
import { startIsolated } from './isolation';
import { scriptedModel, type ToolCall } from './model';

export type Workstation = ReturnType<typeof workstation>;
export type Conversation = Awaited<ReturnType<Workstation['converse']>>;

/** Call `stop` in `after`. */
export function workstation(agent: RealAgent, store: Store) {
  const [home, project, bin, temporary] = [scratch(), scratch(), scratch(), scratch()];
  symlinkSync(cliScript, join(bin, 'curfew'));
  symlinkSync(process.execPath, join(bin, 'node'));
  /** All of the environment. A test may change it. */
  const env: Record<string, string> = {
    PATH: [bin, agentsFolder, '/usr/bin', '/bin'].join(delimiter),
    HOME: home,
    TMPDIR: temporary,
    CURFEW_HOME: store.home,
    ...agent.env,
  };
  const started: ReturnType<typeof startIsolated>[] = [];

  /** Each path is from the home folder. */
  function write(files: Record<string, string>) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(home, path)), { recursive: true });
      writeFileSync(join(home, path), text);
    }
  }
  write(agent.files(project));

  function start(words: string[], model = scriptedModel(agent.api)) {
    const running = startIsolated(words, project, env, model.server);
    started.push(running);
    return running;
  }

  /** Starts the agent with no terminal, after `launcher`, and waits until it first asks the model. */
  async function converse(launcher: string[] = []) {
    const model = scriptedModel(agent.api);
    const { ended } = start(
      [...launcher, agent.program, ...agent.headless('Find why checkout fails.')],
      model,
    );
    async function nextTurn() {
      const next = await Promise.race([model.nextTurn(), ended]);
      if ('output' in next) throw new Error(`${agent.name} exited with ${next.code}:\n${next.output}`);
      return next;
    }
    let turn = await nextTurn();

    /** Answers with a tool call, and gives its result as the model receives it. */
    async function use(call: ToolCall) {
      const id = turn.answer(call);
      turn = await nextTurn();
      return agent.api.resultOf(turn.request, id);
    }
    return {
      headers: model.headers,
      /** All the text that the model has been given so far. */
      seen: () => stringsIn(turn.request).join('\n'),
      use,
      call: (tool: string, input: object = {}) => use(agent.mcpCall(tool, input)),
      /** An agent may ask its model before its servers have started. */
      async loadTools() {
        const { search } = agent;
        if (search) await eventually(async () => assert.match(await use(search), /list_targets/), 90_000);
      },
      end() {
        turn.answer();
        return ended;
      },
    };
  }

  return {
    home,
    project,
    env,
    write,
    converse,
    /** Runs a command to its end, cut off from the network like the agent. */
    run: (...words: string[]) => start(words).ended,
    async connect(...flags: string[]) {
      const { code, output } = await start(['curfew', 'connect', agent.program, ...flags]).ended;
      assert.equal(code, 0, output);
      return output;
    },
    stop: () => Promise.all(started.map((running) => running.stop())),
  };
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
