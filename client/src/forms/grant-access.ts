import { Prose } from '../../../server/src/protocol/declare';
import { invalid } from '../../../server/src/protocol/errors';
import type { PendingRequest } from '../../../server/src/protocol/request';
import type { RuleText } from '../../../server/src/protocol/rule';
import type { RunView } from '../../../server/src/protocol/run';
import { channelLook } from '../../../server/src/words/call';
import { parseDuration, withShortUnits } from '../../../server/src/words/time';
import type { Broker } from '../broker/broker';
import { errorText } from '../ui/text';
import { checkLabel } from './fields';
import { showForm } from './form';

/** Draws up a request and hands it to `review`, which shows its card. It grants nothing itself. */
export async function grantAccess(broker: Broker, review: (request: PendingRequest) => Promise<void>) {
  // This window's agent may be given access before it has made any call.
  const own = await broker.request('run/own', {});
  const { runs, targets } = await broker.read();
  if (targets.length === 0)
    throw invalid('There is no target to give access to.', 'Run “Curfew: Add Target”.');
  const others = runs.filter(({ run }) => run !== own.run).map(agentChoice);
  const examples = targets.map(({ name, channel }) => `${name} ${channelLook(channel).exampleRule ?? '**'}`);

  showForm(broker, {
    title: 'Grant Access',
    intro:
      'Give a running agent access that it has not asked for. Nothing is granted until you approve the card.',
    describe(fields) {
      const { value: run } = fields.choice(
        'Agent',
        [{ value: own.run, label: 'This window’s agent' }, ...others],
        'Another agent is listed if it had used a Curfew tool when this form opened.',
      );
      const task = fields.text('Task', { placeholder: 'INC-482', check: checkLabel });
      const purpose = fields.text('Purpose', {
        check: (text) => (Prose.safeParse(text).success ? undefined : 'Use up to 4,000 characters.'),
      });
      const rules = rulesIn(
        fields.lines('Rules', {
          placeholder: examples.slice(0, 3).join('\n'),
          help: `One on each line: a target (${targets.map(({ name }) => name).join(', ')}), then what the agent may do there. For anything, with a prompt each time, write ** after the target. A rule with [otherwise] after the target prompts too.`,
          check: (text) => checkRules(broker, rulesIn(text)),
        }),
      );
      const duration = withShortUnits(
        fields.text('Duration', {
          initial: '30m',
          check: (text) => void parseDuration(withShortUnits(text)),
        }),
      );
      const texts = (mode: RuleText['mode']) =>
        rules.filter((rule) => rule.mode === mode).map(({ text }) => text);
      const request = { run, task, purpose, duration, allow: texts('allow'), ask: texts('ask') };
      const propose = async () => review(await broker.request('grant/propose', request));
      return [{ label: 'Review', busy: 'Drawing up the request…', run: propose }];
    },
  });
}

function agentChoice({ run, actor, process: { script, executable } }: RunView) {
  return { value: run, label: `${actor} · ${script ?? executable}` };
}

/** A catch-all must ask, and so must a rule with `[otherwise]`. */
function rulesIn(lines: string): RuleText[] {
  const texts = lines.split('\n').flatMap((line) => line.trim() || []);
  const asks = /^\S+\s+((\[.*]\s+)?\*\*$|\[([^\]]*,\s*)?otherwise\s*[,\]])/;
  return texts.map((text) => ({ text, mode: asks.test(text) ? 'ask' : 'allow' }));
}

async function checkRules(broker: Broker, rules: RuleText[]): Promise<string | undefined> {
  const { problems } = await broker.request('rule/check', { rules });
  const lines = problems.flatMap((problem, index) =>
    problem ? `Rule ${index + 1}: ${errorText(invalid(problem.message, problem.hint))}` : [],
  );
  return lines.join('\n') || undefined;
}
