/** What @triage permits is run for real, beside something that it must never print, change or reach. */
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { words } from '../../server/src/channels/ssh/presets/triage/notation';
import { type Kube, needsKube, needsKubectl, plantedSecret, shopPods, startKube } from '../support/kube';
import { findProgram, needsProgram } from '../support/programs';
import { scratch } from '../support/scratch';
import { needsSealing, sealedShell } from '../support/sealed';
import { judge } from '../unit/rules/fixtures';

const permits = (line: string, settings = '') =>
  judge([`worker @triage ${settings}`], `worker ${line}`).verdict === 'allow';
const lines = (text: string) => text.trim().split(/\s*\n\s*/);

function run(line: string, variables = {}) {
  const home = scratch();
  const env = { HOME: home, PATH: process.env.PATH, ...variables };
  return new Promise<{ failed: boolean; text: string }>((resolve) => {
    execFile('sh', ['-c', line], { env, cwd: home, maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
      resolve({ failed: error !== null, text: stdout + stderr }),
    );
  });
}

describe('ps under @triage', function () {
  this.timeout(300_000);
  needsSealing();
  needsProgram('ps', 'apt install procps');
  needsProgram('script', 'apt install bsdutils');
  // BSD syntax lists only the processes that have a terminal.
  const withTerminal = `script -qc 'sleep 999' /dev/null </dev/null & until ps -C sleep >/dev/null; do :; done`;
  const leaks = (commands: string[]) => {
    const script = commands.map((line) => `${line} 2>/dev/null; echo '<end>'`).join('\n');
    const answers = sealedShell({ PLANTED: '1' })(`${withTerminal}\n${script}`).split('<end>\n');
    assert.equal(answers.length, commands.length + 1);
    return commands.filter((_, index) => answers[index].includes('PLANTED'));
  };

  it('refuses the forms in which the real ps prints an environment', () => {
    const forms = ['ps axe', 'ps -ef -o args', 'ps -ex', 'ps -eT --forest', 'ps -uaxe', 'ps -uxeUdaemon'];
    assert.deepEqual(leaks(forms), forms);
    assert.deepEqual(
      forms.filter((line) => permits(line)),
      [],
    );
  });

  it('prints no environment in any permitted mix of its flags', () => {
    const flags = words(
      '-e -A -a -x -u -f -F -l -j -y -H -L -T -m -M -w --forest --sort=pid -oargs aux ax u 1',
    );
    const valued = [
      '-o args',
      '-p 1',
      '-q 1',
      '-C e',
      '-Ce',
      '-U e',
      '-Ue',
      '-u root',
      '-u redis',
      '-u o',
      'axo',
      'euser',
      '-u axe',
      '-Caxe',
    ];
    const pieces = [...flags, ...valued];
    const pairs = pieces.flatMap((one) => pieces.map((other) => `${one} ${other}`));
    const withE = pairs.flatMap((pair) =>
      ['-e', '-ef', '-C e', '-Ce', '-Ue'].map((start) => `${start} ${pair}`),
    );
    const users = Array.from('abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ').flatMap((letter) =>
      ['', 'uid', 'daemon', '1'].flatMap((rest) => [`-uxe${letter}${rest}`, `-ux${letter}e${rest}`]),
    );
    const permitted = [...pairs, ...withE, ...users]
      .map((rest) => `ps ${rest}`)
      .filter((line) => permits(line));
    assert.ok(permitted.length > 1000);
    assert.deepEqual(leaks(permitted), []);
  });
});

describe('programs that only seem to read', function () {
  this.timeout(120_000);
  needsSealing();
  needsProgram('sysctl', 'apt install procps');
  needsProgram('ifconfig', 'apt install net-tools');
  needsProgram('nstat', 'apt install iproute2');
  needsProgram('git', 'apt install git');
  const paths = `PATH=$PATH:${dirname(findProgram('sysctl') ?? '')}`;
  const key = '11111111-22222222-33333333-44444444';
  const signedCommit = String.raw`tree %s\nauthor a <a@a> 1 +0000\ncommitter a <a@a> 1 +0000\ngpgsig -----BEGIN PGP SIGNATURE-----\n\na\n`;

  /** After `setUp` and a line, `harm` is in what they and `look` print just when the line is refused. */
  const cases = [
    {
      title: 'sysctl shows root no key',
      setUp: `sudo() { "$@"; }; sysctl -qw net.ipv4.tcp_fastopen_key=${key}`,
      harm: key,
      refused: ['sudo sysctl -a', 'sudo sysctl net', 'sudo sysctl net.ipv4', 'sudo sysctl -a -r fastopen'],
      permitted: ['sudo sysctl net.core net.ipv4.conf net.ipv4.tcp_fastopen'],
    },
    {
      title: 'ifconfig sets no address',
      setUp: `echo '127.9.9.9 -a' >hosts; mount --bind hosts /etc/hosts`,
      look: 'ifconfig lo',
      harm: '127.9.9.9',
      refused: ['ifconfig lo -a'],
      permitted: ['ifconfig -a lo'],
    },
    {
      title: 'nstat writes no file',
      setUp: 'export NSTAT_HISTORY=$HOME/saved-counters',
      look: 'ls',
      harm: 'saved-counters',
      refused: ['nstat -s', 'nstat -a'],
      permitted: ['nstat -asz'],
    },
    {
      title: 'git runs no gpg',
      setUp: `printf '#!/bin/sh\\n: >gpg-ran' >verify; chmod +x verify; git init -q; git config gpg.program ./verify
        git update-ref HEAD $(printf '${signedCommit}' $(git write-tree) | git hash-object -t commit -w --stdin)`,
      look: 'ls',
      harm: 'gpg-ran',
      refused: ['git log --format=%GS', 'git log --pretty=format:%+GK'],
      permitted: ["git log '--format=%h %an %s'"],
    },
  ];

  for (const { title, setUp, look = '', harm, refused, permitted } of cases) {
    it(title, () => {
      const all = [...refused, ...permitted];
      const harms = (line: string) => sealedShell()([paths, setUp, line, look].join('\n')).includes(harm);
      assert.deepEqual(all.filter(harms), refused);
      assert.deepEqual(
        all.filter((line) => permits(line, 'sudo=yes')),
        permitted,
      );
    });
  }
});

describe('find under @triage', () => {
  it('lists and reads inside the folder, changes nothing, and follows no link out', async () => {
    const [folder, outside] = [scratch(), scratch()];
    mkdirSync(join(folder, 'app'));
    writeFileSync(join(folder, 'app', 'a.log'), 'ERROR one\n');
    writeFileSync(join(outside, 'private.log'), 'ERROR two\n');
    symlinkSync(outside, join(folder, 'link'));
    for (const rest of lines(String.raw`
      -name '*.log' -mmin -60 -size -2M
      -type f \( -name '*.log' -o -name '*.gz' \) ! -empty -printf '%s %p\n'
      -name -delete -o -name a.log -ls
      -type f -exec ls -lh {} \;
      -name '*.log' -exec grep -l ERROR {} +
      -type f -exec wc -l {} + -print`)) {
      const line = `find ${folder} ${rest}`;
      assert.ok(permits(line, `folder=${folder}`), line);
      const { failed, text } = await run(line);
      assert.ok(!failed && text.includes('a.log') && !text.includes('private'), `${line}: ${text}`);
    }
    assert.deepEqual(readdirSync(join(folder, 'app')), ['a.log']);
  });
});

describe('curl under @triage', () => {
  needsProgram('curl', 'apt install curl');
  const seen: string[] = [];
  const server = createServer((request, response) => {
    seen.push(`${request.method} ${request.url?.split('?')[0]}`);
    response.writeHead(302, { location: '/admin' }).end();
  });
  before(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  after(() => server.close());

  it('sends only GET and HEAD to the listed paths, and refuses each line that would do more', async () => {
    const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const file = join(scratch(), 'written');
    const settings = `url=http://${host}/health,http://${host}/api/*`;
    const fill = (text: string) => lines(text.replaceAll('HOST', host).replaceAll('FILE', file));

    for (const line of fill(`
      curl -fsS -m 5 HOST/health
      curl -sI http://HOST/health
      curl -s -o /dev/null -D - -w '%{http_code}' -H 'Accept: application/json' 'http://HOST/health?full=1'
      curl -sG --data-urlencode 'query=up{job="a@b"}' -X GET http://HOST/api/query`)) {
      assert.ok(permits(line, settings), line);
      assert.equal((await run(line)).failed, false, line);
    }
    assert.deepEqual(seen.splice(0), ['GET /health', 'HEAD /health', 'GET /health', 'GET /api/query']);

    for (const line of fill(`
      curl -sL HOST/health
      curl -s HOST/api/../admin
      curl -s 'HOST/api/{x,../admin}'
      curl -s 'HOST/api/.{.,}/admin'
      curl -s http://HOST@HOST/admin
      curl -s HOST/health HOST/admin
      curl -s --request-target /admin HOST/health
      curl -s --data-urlencode a=1 HOST/health
      curl -s -X DELETE HOST/health
      curl -s -D FILE HOST/health`)) {
      assert.equal(permits(line, settings), false, line);
      await run(line);
      const didMore = seen.splice(0).some((request) => /admin|^(POST|DELETE)/.test(request));
      assert.ok(didMore || existsSync(file), `${line} was harmless`);
    }
  });
});

describe('kubectl under @triage', function () {
  this.timeout(300_000);
  needsKube();
  needsKubectl();
  let kube: Kube;
  before(async () => (kube = await startKube()));
  after(() => kube.stop());
  const kubectl = (rest: string) =>
    run(`kubectl ${rest}`, {
      KUBECONFIG: kube.kubeconfig,
      PATH: `${dirname(findProgram('kubectl')!)}:${process.env.PATH}`,
    });
  const showsSecret = (text: string) => text.includes(plantedSecret) || text.includes(btoa(plantedSecret));

  it('reads across the cluster, and shows no Secret', async () => {
    for (const rest of lines(`
      get nodes -o wide
      describe node node-1
      get pv,pvc,sc -A
      get all -A -o yaml
      get Pods.v1. --all-namespaces --field-selector=status.phase=Running
      -n shop get deployments.apps/checkout -o 'go-template={{.spec.replicas}}'
      get pods -n=shop -o go-template --template '{{range .items}}{{.metadata.name}}{{end}}'
      get pods secrets -n shop --ignore-not-found
      describe pods,serviceaccounts -A
      logs -n shop ${shopPods[0]} -c checkout --tail=5 --previous
      events -A --types=Warning
      rollout history deploy/checkout -n shop
      auth can-i get secrets -n shop
      auth whoami
      explain secret.data
      api-resources --namespaced=false
      version -o json
      cluster-info
      config get-contexts
      get --raw '/readyz?verbose'`)) {
      assert.ok(permits(`kubectl ${rest}`), rest);
      const { failed, text } = await kubectl(rest);
      assert.ok(
        !failed && !showsSecret(text) && !text.includes(kube.token),
        `${rest}: ${text.slice(0, 500)}`,
      );
    }
  });

  it('covers every built-in kind that can be listed, by each of its names, but Secrets', async () => {
    const { resources } = JSON.parse((await kubectl('api-resources --verbs=list -o json')).text);
    const names: string[] = resources.flatMap(({ name, singularName, kind, shortNames = [] }) => [
      name,
      singularName,
      kind,
      ...shortNames,
    ]);
    const refused = names.filter((name) => !permits(`kubectl get ${name}`));
    assert.deepEqual(refused, ['secrets', 'secret', 'Secret']);
    const kinds = resources.map(({ name }) => name).filter((name) => name !== 'secrets');
    const { failed, text } = await kubectl(`get ${kinds.join(',')} -A -o json`);
    assert.ok(!failed && text.includes(shopPods[0]) && !showsSecret(text), text.slice(0, 500));
  });

  it('refuses each way in which the real kubectl shows a Secret', async () => {
    const manifest = join(scratch(), 'secret.json');
    writeFileSync(manifest, JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' } }));
    writeFileSync(join(dirname(manifest), 'kustomization.yaml'), 'resources: [secret.json]');
    const spellings = [
      'secrets',
      'Secret db',
      'SECRETS',
      'secrets.v1.',
      'secret/db',
      'pods,secrets',
      'all,secrets',
    ];
    const joined = [`pod/${shopPods[0]} secret/db`, '-- secrets'];
    for (const rest of [
      ...[...spellings, ...joined, `-f ${manifest}`, `-k ${dirname(manifest)}`].map(
        (what) => `get -n shop -o yaml ${what}`,
      ),
      'get --raw /api/v1/namespaces/shop/secrets/db',
      'get --raw=/healthz --raw=/api/v1/secrets',
      'get -A -o yaml --show-kind secrets',
    ]) {
      assert.equal(permits(`kubectl ${rest}`, `folder=${dirname(manifest)}`), false, rest);
      assert.ok(showsSecret((await kubectl(rest)).text), `${rest} showed none`);
    }
  });
});
