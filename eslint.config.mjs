import js from '@eslint/js';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import { defineConfig } from 'eslint/config';
import { readdirSync } from 'node:fs';
import ts from 'typescript-eslint';

const shared = ['protocol', 'words', 'machine'];
const base = [...shared, 'platform'];
const core = [...base, 'core', 'store/ledger.ts', 'store/unavailable.ts'];
/** The parts of platform/ that do no I/O. */
const purePlatform = [
  'bounded-map',
  'clock',
  'ids',
  'queues',
  'rate-limit',
  'scheduled-job',
  'secrets',
  'wait',
].map((name) => `platform/${name}.ts`);
const served = [...core, 'output', 'store', 'verify', 'json-rpc', 'sdk'];

/** What each folder of server/src may import. */
const mayImport = {
  protocol: [],
  words: ['protocol'],
  machine: ['protocol'],
  'json-rpc': ['protocol'],
  sdk: [...shared, 'json-rpc', 'platform/files.ts'],
  verify: ['protocol'],
  platform: shared,
  store: [...base, 'verify'],
  core: [
    'protocol',
    'words',
    ...purePlatform,
    'store/ledger.ts',
    'store/unavailable.ts',
    'output',
    'verify/merkle.ts',
  ],
  output: core,
  channels: [...core, 'output'],
  features: [...served, 'fronts/rpc'],
  'fronts/rpc': [...served, 'features/feature.ts'],
  'fronts/language': [...core, 'json-rpc', 'fronts/rpc/broker-parts.ts', 'fronts/rpc/service.ts'],
  'fronts/mcp': [...shared, 'json-rpc', 'sdk'],
  broker: [...served, 'channels', 'features', 'fronts'],
  demo: [...shared, 'json-rpc', 'sdk'],
  cli: [...shared, 'json-rpc', 'sdk', 'verify', 'fronts/mcp', 'demo'],
};

/** Each file or folder in `area` and in its subfolders, with the folder of `mayImport` that it counts as. */
const partsOf = (area, countsAs) =>
  readdirSync(`server/src/${area}`, { withFileTypes: true }).flatMap((entry) => {
    const path = `${area}/${entry.name}`;
    if (!entry.isDirectory()) return { path, folder: countsAs[entry.name] ?? area };
    return readdirSync(`server/src/${path}`).map((name) => ({
      path: `${path}/${name}`,
      folder: countsAs[name] ?? area,
    }));
  });

/** These parts of a feature or a channel count as other folders, so clients may import them. The rest runs in the broker alone. */
const parts = [
  ...partsOf('features', { protocol: 'protocol', 'words.ts': 'words', cli: 'cli' }),
  ...partsOf('channels', { 'schema.ts': 'protocol', 'typed.ts': 'protocol' }),
];
const pathsOf = (folder) => [
  ...(folder === 'features' || folder === 'channels' ? [] : [folder]),
  ...parts.filter((part) => part.folder === folder).map(({ path }) => path),
];

const only = (target, folders) => ({
  target,
  from: 'server/src',
  except: folders.flatMap(pathsOf).map((path) => `./${path}`),
});
const zones = [
  ...Object.entries(mayImport).map(([name, folders]) =>
    only(
      pathsOf(name).map((path) => `server/src/${path}`),
      [name, ...folders],
    ),
  ),
  only('client/src', [...shared, 'json-rpc', 'sdk']),
  only('webviews/src', ['protocol', 'words']),
  { target: ['server/src', 'webviews/src'], from: 'client/src' },
  { target: ['server/src', 'client/src'], from: 'webviews/src' },
];

/** Each channel's name as a word of its own: `ssh`, `parseSshCall` and `SSH`, but not `isShared`. */
const channelName = readdirSync('server/src/channels', { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .flatMap(({ name }) => [
    `(?<![A-Za-z])${name}(?![a-z])`,
    `${name[0].toUpperCase()}${name.slice(1)}(?![a-z])`,
    `${name.toUpperCase()}(?![A-Z])`,
  ])
  .join('|');

/** The core names no channel, and does no I/O. */
const coreRules = {
  'no-restricted-syntax': [
    'error',
    ...['Identifier[name=', 'PrivateIdentifier[name=', 'Literal[raw=', 'TemplateElement[value.raw='].map(
      (node) => ({
        selector: `${node}/${channelName}/]`,
        message: 'The core names no channel. Ask the Channel instead: see core/channel.ts.',
      }),
    ),
    { selector: 'ImportExpression', message: 'The core loads nothing at run time.' },
  ],
  'no-restricted-imports': [
    'error',
    {
      patterns: [
        {
          regex: '^(?!\\.|(zod|yaml|node:(buffer|crypto|events|timers/promises|util))$)',
          message: 'The core does no I/O. Take an interface in a constructor instead.',
        },
      ],
    },
  ],
  'no-restricted-globals': ['error', 'fetch', 'WebSocket', 'process', 'require', 'console'],
};

export default defineConfig(
  { ignores: ['dist', '.artifacts', 'test/fixtures'] },
  js.configs.recommended,
  {
    files: ['**/*.{mjs,cjs}'],
    languageOptions: {
      globals: { console: 'readonly', process: 'readonly', Buffer: 'readonly', URL: 'readonly' },
    },
  },
  {
    files: ['**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: 'error',
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      // Slow, and the code has no enums.
      '@typescript-eslint/no-unsafe-enum-assignment': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  {
    files: ['{client,server,webviews}/src/**/*.ts'],
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] },
      'import-x/resolver-next': [createNodeResolver({ extensions: ['.ts', '.js', '.json'] })],
    },
    rules: {
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
      'import-x/no-restricted-paths': ['error', { zones }],
    },
  },
  { files: ['{server,webviews}/src/**/*.ts'], rules: { 'no-restricted-imports': ['error', 'vscode'] } },
  { files: ['server/src/core/**/*.ts'], rules: coreRules },
  {
    // Tests carry no annotations, so the rules that follow `any` around have nothing to say there.
    files: ['test/**/*.ts'],
    rules: Object.fromEntries(
      [
        'no-unsafe-argument',
        'no-unsafe-assignment',
        'no-unsafe-call',
        'no-unsafe-member-access',
        'no-unsafe-return',
        'no-non-null-assertion',
        'restrict-template-expressions',
        'restrict-plus-operands',
      ].map((rule) => [`@typescript-eslint/${rule}`, 'off']),
    ),
  },
);
