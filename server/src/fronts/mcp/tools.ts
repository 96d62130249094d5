/** The eight tools. */
import { StreamName } from '../../protocol/call';
import { choice, commandLine, count, document, duration, flag, pairs, rate, text, texts } from './arguments';
import { checkReply, outputBytes } from './call-reply';
import { makeCall, replier } from './calls';
import { decisionReply, endingReply, grantsReply, grantText } from './grant-reply';
import { headers, httpTogether } from './http-arguments';
import { outputReply } from './output-reply';
import { readyRequest } from './ready-requests';
import { targetsReply } from './target-reply';
import { tool } from './tool';

const grant = text('The id that request_access gave.');
const person_token = text('Only if you serve many people: the OIDC token of the one you act for.').optional();
const no_wait = flag('Answer pending at once if a person has to approve.').optional();
const offset = count('For the rest of a long list: the last next_offset.').optional();
const fields = texts(
  'If the output is JSON, give only these fields. Paths as in jq: items[].metadata.name, values[-1], labels["a.b/c"].',
).optional();
const callOptions = {
  fields,
  grant: text(
    'The id that request_access gave. Needed only if grants for several tasks cover the call.',
  ).optional(),
  timeout: duration('How long the call may run, such as 5m. Default 60s, at most 1h.').optional(),
  ask_once: flag(
    'If no rule of your grant covers this call, ask a person to approve just this call.',
  ).optional(),
  no_wait,
  background: flag(
    'For a call that keeps printing, such as tail -f: answer pending after 1 s, then use read_output.',
  ).optional(),
  person_token,
};

const ruleGuide = `Each rule is TARGET ACTION, with paths relative to the target's address:
  ops GET /checkout/status    (any query)
  ops GET /checkout/**    (anything below; * or {name} is one segment)
  worker systemctl status *    (* is one argument that is not an option; a last ** is any arguments)
  worker @triage folder=/var/log sudo=yes    (every built-in read on a host, kubectl too; start an incident with this)
  prom @prometheus-read    (a preset from list_targets; prefer these for reads)
  worker [stdin] tee /etc/app.conf    (the command may be given input)
  worker [otherwise] kubectl **    (in ask only: without [otherwise], allowed kubectl reads would ask too)
  worker **    (in ask only: whatever no other rule covers)`;

export const tools = {
  list_targets: tool({
    title: 'List targets',
    description: 'Lists the HTTP APIs and SSH hosts that you may ask to use, and the presets for rules.',
    effect: 'none',
    input: {
      search: text(
        'Only targets whose name, address or environment holds this text. @NAME finds a preset.',
      ).optional(),
      offset,
    },
    async run({ search, offset }, broker) {
      // An agent starts here, and from now on a person can pick it to give it a grant.
      await broker.request('run/own', {});
      return targetsReply((await broker.request('target/list', {})).targets, search, offset);
    },
  }),

  request_access: tool({
    title: 'Request access',
    description: `Asks a person for a grant: what you may do on which targets, for one task and a limited time. \
Give task, purpose, duration and at least one rule. Put reads in allow and changes in ask. \
The person may narrow it, so read the rules in the answer.\n${ruleGuide}`,
    effect: 'grants',
    input: {
      task: text('The work item, such as INC-482. Any short name will do.').optional(),
      purpose: text('Why you need access, in a sentence for the person who decides.').optional(),
      duration: duration('Such as 30m or 1h30m, counted from the approval.', {
        leastSeconds: 600,
      }).optional(),
      allow: texts('Rules for calls that run with no further prompt.').optional(),
      ask: texts('Rules for calls that a person approves one by one.').optional(),
      verify: texts(
        'TARGET ACTIONs that Curfew tries after the end, to prove that access is gone.',
      ).optional(),
      done_when: text('What counts as done.').optional(),
      owner: text('Who answers for the work. Default: the approver.').optional(),
      supersedes: text('A grant that this one replaces, to get more time or scope.').optional(),
      max_calls: count('The most calls in all.', 1).optional(),
      rate: rate('The most calls a minute, such as 30/min.').optional(),
      ends_at: text('A fixed end in RFC 3339 with a zone, in place of duration.').optional(),
      grant_file: document(
        'The text of a *.grant.yaml file. Other arguments override it, and rules add to its own.',
      ).optional(),
      ready: text('Only as a refusal gives it: stands for a request that is too long to show.').optional(),
      no_wait,
      person_token,
    },
    async run({ no_wait, grant_file: file, ready, ...given }, broker, waitMs) {
      const terms = { ...(ready && readyRequest(ready)), ...given };
      const wait_ms = no_wait ? 0 : waitMs;
      return decisionReply(await broker.request('grant/request', { ...terms, file, wait_ms }));
    },
  }),

  http: tool({
    title: 'Make an HTTP call',
    description:
      'Sends one HTTP request under a grant. Curfew adds the credential, so send no Authorization. Put parameters in query. For large JSON, give fields.',
    effect: 'target',
    input: {
      method: text('Default: GET, or POST if there is a body.').optional(),
      url: text("TARGET/path, or the whole URL, starting with the target's address."),
      query: pairs(
        'Parameters as name=value with nothing encoded, such as query=up{job=~".+"}. Curfew encodes them.',
        '=',
      ).optional(),
      headers,
      body: document('The request body, sent as it is.', { mayBeEmpty: true }).optional(),
      body_base64: text('A binary body, in place of body.').optional(),
      ...callOptions,
    },
    together: httpTogether,
    run: ({ method = 'GET', ...call }, broker, waitMs) =>
      makeCall(broker, 'call/http', { method, ...call }, waitMs),
  }),

  ssh: tool({
    title: 'Run a command over SSH',
    description: `Runs one command line on an SSH target under a grant. Each command in it needs a rule. \
Filters such as grep and head after a pipe, 2>/dev/null, || true, echo headings and timeout need none. \
cd, globs in a granted folder and for loops over words work too. \
$(…) as an argument and redirections to files are refused: run the inner command first. There is no terminal.`,
    effect: 'target',
    input: {
      target: text("The target's name."),
      command: commandLine('The command line, quoted as for a POSIX shell.'),
      stdin: document('Input for the command. Its rule must have the [stdin] option.').optional(),
      ...callOptions,
    },
    run: (call, broker, waitMs) => makeCall(broker, 'call/ssh', call, waitMs),
  }),

  wait: tool({
    title: 'Wait for a decision or a result',
    description: 'Waits up to 45 s for a pending grant or call. If it is still pending, call this again.',
    effect: 'none',
    input: { id: text('The grant or call that is pending.'), fields, person_token },
    async run({ fields, ...input }, broker, wait_ms) {
      const replyTo = replier(broker, { fields, ...input }, wait_ms);
      const answer = await broker.request('request/wait', { ...input, wait_ms, max_bytes: outputBytes });
      if (answer.call) return replyTo(answer.call);
      if (answer.grant) return decisionReply(answer.grant);
      throw new Error('The broker answered with neither a grant nor a call.');
    },
  }),

  read_output: tool({
    title: "Read a call's output",
    description: `Pages, searches or picks JSON fields from the output of a call, finished or still running, without making it again. \
Output is kept until the grant ends.`,
    effect: 'none',
    input: {
      call: text("The call's id."),
      stream: choice('Default: body or stdout.', [...StreamName.options, 'headers']).optional(),
      fields,
      offset: count('The byte to start at, such as the last next_offset.').optional(),
      search: text('Gives the lines that hold this text, in any case, each after its offset.').optional(),
      person_token,
    },
    run: (input, broker) => outputReply(broker, input),
  }),

  status: tool({
    title: 'Show grants',
    description:
      'Lists your grants, shows one with its rules and end, or says whether one would allow a call.',
    effect: 'none',
    input: {
      grant: text('The grant to show.').optional(),
      check: text('A call to try without sending it, as TARGET ACTION.').optional(),
      offset,
      person_token,
    },
    async run({ grant, check, offset = 0, person_token }, broker) {
      if (check)
        return checkReply(await broker.request('call/check', { grant, action: check, person_token }));
      if (grant)
        return { text: grantText(await broker.request('grant/show', { grant, person_token }), offset) };
      const newest = { limit: offset + 100, person_token };
      const { grants, not_shown = 0 } = await broker.request('grant/list', newest);
      // An older grant than these may still be live.
      const active =
        not_shown > 0 ? await broker.request('grant/list', { state: 'active', ...newest }) : undefined;
      const older = active?.grants.filter((view) => !grants.some(({ grant }) => grant === view.grant)) ?? [];
      return grantsReply([...grants, ...older], grants.length + not_shown, offset);
    },
  }),

  finish: tool({
    title: 'Give access back',
    description:
      'Ends one of your grants for good, and drops its kept output. Call it once the task is done.',
    effect: 'grants',
    input: { grant, reason: text('What came of the task, for the record.').optional(), person_token },
    run: async (input, broker) => endingReply(await broker.request('grant/finish', input)),
  }),
};
