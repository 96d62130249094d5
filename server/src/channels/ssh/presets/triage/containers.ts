/** Docker, Compose and crictl. The flags that choose another daemon or configuration are left out. */
import type { PresetCommand } from '../../../../protocol/preset';
import type { Kind } from '../kinds';
import { listed, taking, words } from './notation';

type Verbs = NonNullable<PresetCommand['verbs']>;

export const dockerKinds: [string, Kind][] = [
  [
    '<inspect-format>',
    {
      // This stops a slip, and no more: with no format, the variables are printed with all the rest.
      accepts: (text) => !/\bEnv\b/.test(text),
      example: '{{.Id}}',
      words: 'a format that does not name Env, which may hold secrets',
    },
  ],
];

const format = { '--format': '<text>' };
const filter = { ...format, '-f --filter': '<text>' };
const period = taking('<text>', '--since, --until');
const tail = { '-n --tail': ['<number>', 'all'] };
const oneObject = { each: '<object>', min: 1, max: 1 };
const objects = { each: '<object>', min: 1 };
const inspected = { options: { '-f --format': '<inspect-format>' }, operands: objects };

const dockerVerbs: Verbs = [
  {
    names: listed('ps, container ls, container ps, container list'),
    flags: listed('-a --all, -q --quiet, -s --size, -l --latest, --no-trunc'),
    options: { ...filter, '-n --last': '<number>' },
  },
  {
    names: listed('logs, container logs'),
    flags: listed('-f --follow, -t --timestamps, --details'),
    options: { ...period, ...tail },
    operands: oneObject,
  },
  {
    names: ['inspect'],
    flags: ['-s --size'],
    options: { ...inspected.options, '--type': words('container image network volume') },
    operands: objects,
  },
  { names: ['container inspect'], flags: ['-s --size'], ...inspected },
  { names: listed('image inspect, network inspect, volume inspect'), ...inspected },
  { names: listed('service inspect, node inspect'), flags: ['--pretty'], ...inspected },
  {
    names: listed('stats, container stats'),
    flags: listed('-a --all, --no-stream, --no-trunc'),
    options: format,
    operands: { each: '<object>' },
  },
  // What follows the container goes to ps, where `e` prints environments.
  {
    names: listed('top, container top'),
    operands: { first: '<object>', each: '<ps-letters>', min: 1, max: 2 },
  },
  { names: listed('port, container port'), operands: { ...objects, max: 2 } },
  { names: listed('diff, container diff'), operands: oneObject },
  {
    names: listed('images, image ls, image list'),
    flags: listed('-a --all, -q --quiet, --digests, --no-trunc'),
    options: filter,
    operands: { each: '<text>', max: 1 },
  },
  {
    names: listed('history, image history'),
    flags: listed('-q --quiet, -H --human, --no-trunc'),
    options: format,
    operands: oneObject,
  },
  { names: listed('events, system events'), options: { ...filter, ...period } },
  { names: listed('info, system info, version'), options: { '-f --format': '<text>' } },
  { names: ['system df'], flags: ['-v --verbose'], options: format },
  { names: listed('network ls, network list'), flags: listed('-q --quiet, --no-trunc'), options: filter },
  { names: listed('volume ls, volume list, service ls, node ls'), flags: ['-q --quiet'], options: filter },
  { names: listed('stack ls, context ls'), options: format },
  {
    names: listed('service ps, stack ps, node ps'),
    flags: listed('-q --quiet, --no-trunc'),
    options: filter,
    operands: { each: '<object>' },
  },
  {
    names: ['service logs'],
    flags: listed('-f --follow, -t --timestamps, --no-trunc, --raw'),
    options: { '--since': '<text>', ...tail },
    operands: oneObject,
  },
];

const services = { each: '<name>' };

const composeVerbs: Verbs = [
  {
    names: ['ps'],
    flags: listed('-a --all, -q --quiet, --services, --no-trunc'),
    options: taking('<text>', '--format, --filter, --status'),
    operands: services,
  },
  {
    names: ['logs'],
    flags: listed('-f --follow, -t --timestamps, --no-color, --no-log-prefix'),
    options: { ...period, ...tail, '--index': '<number>' },
    operands: services,
  },
  { names: ['ls'], flags: listed('-a --all, -q --quiet'), options: taking('<text>', '--format, --filter') },
  { names: ['images'], flags: ['-q --quiet'], options: format, operands: services },
  {
    names: ['stats'],
    flags: listed('-a --all, --no-stream, --no-trunc'),
    options: format,
    operands: services,
  },
  { names: ['events'], flags: ['--json'], options: period, operands: services },
  { names: ['top', 'port'], operands: services },
  { names: ['version'], flags: ['--short'] },
  // With none of these, it prints the values in the project's `.env` and `env_file`s.
  { names: ['config'], flags: ['--services --images --volumes --profiles'], required: ['--services'] },
];

const project = {
  ...taking('$folder', '-f --file, --project-directory'),
  ...taking('<name>', '-p --project-name, --profile, --ansi'),
};

const output = { '-o --output': words('json yaml table') };
const crictl: PresetCommand = {
  program: 'crictl',
  style: 'go',
  verbs: [
    {
      names: ['ps'],
      flags: listed('-a --all, -q --quiet, -v --verbose, -l --latest, --no-trunc'),
      options: {
        ...output,
        ...taking('<text>', '--name, --id, -p --pod, --image, -s --state, --label, -n --last'),
      },
    },
    {
      names: ['pods'],
      flags: listed('-q --quiet, -v --verbose, -l --latest, --no-trunc'),
      options: {
        ...output,
        ...taking('<text>', '--name, --id, --namespace, -s --state, --label, -n --last'),
      },
    },
    {
      names: ['logs'],
      flags: listed('-f --follow, -t --timestamps, -p --previous'),
      options: { ...taking('<number>', '--tail, --limit-bytes'), '--since': '<name>' },
      operands: { each: '<name>', min: 1, max: 1 },
    },
    { names: ['images'], flags: listed('-q --quiet, --digests, --no-trunc'), options: output },
    { names: ['stats'], flags: ['-a --all'], options: output, operands: { each: '<name>', max: 1 } },
    { names: words('inspectp inspecti'), options: output, operands: objects },
    { names: ['imagefsinfo'], options: output },
    { names: ['version'] },
  ],
};

/**
 * Without `-q`, `inspect` prints the values of Kubernetes Secrets in a container's environment, and `info` the
 * runtime's settings, registry passwords included. After an operand, crictl would not take `-q` for a flag.
 */
const quietly = { flags: ['-q --quiet'], required: ['-q'], options: output };
const crictlStatus: PresetCommand = {
  program: 'crictl',
  style: 'posix',
  verbs: [
    { names: ['inspect'], ...quietly, operands: objects },
    { names: ['info'], ...quietly },
  ],
};

export const containers: PresetCommand[] = [
  { program: 'docker', style: 'go', verbs: dockerVerbs },
  {
    program: 'docker',
    style: 'go',
    options: project,
    verbs: composeVerbs.map((verb) => ({ ...verb, names: verb.names.map((name) => `compose ${name}`) })),
  },
  { program: 'docker-compose', style: 'go', options: project, verbs: composeVerbs },
  crictl,
  crictlStatus,
];
