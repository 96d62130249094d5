import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, sign } from 'node:crypto';
import { generateKey, publicKeyOf } from '../../../../server/src/protocol/signing';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { strings, uint32, WireReader } from '../../../../server/src/channels/ssh/wire';
import { eventually } from '../../../support/eventually';
import { skipWithout } from '../../../support/programs';
import { scratch } from '../../../support/scratch';
import { isRoot, makeSshKey, needsSshd, type Sshd, type SshKey, startSshd } from '../../../support/sshd';
import { Fixture, keyAuth, stdout } from './fixture';

const types = ['ed25519', 'ecdsa', 'rsa'];
const lockedKey = (flags: string[] = [], type = 'ecdsa') =>
  makeSshKey({ type, passphrase: 'open sesame', flags: ['-a', '1', ...flags] });

describe('logging in over SSH', () => {
  needsSshd();
  let sshd: Sshd, f: Fixture, authorities: Record<string, SshKey>;
  before(async () => {
    authorities = Object.fromEntries(types.map((type) => [type, makeSshKey({ type })]));
    const trusted = join(scratch(), 'authorities');
    writeFileSync(trusted, types.map((type) => `${authorities[type].publicKey}\n`).join(''));
    sshd = await startSshd({ config: [`TrustedUserCAKeys ${trusted}`, 'ExposeAuthInfo yes'] });
  });
  after(() => sshd.stop());
  beforeEach(() => (f = new Fixture()));
  afterEach(() => f.close());

  const authorized = (key: SshKey) => (sshd.authorize(key.publicKey), key);
  function certify(key: SshKey) {
    execFileSync('ssh-keygen', [
      '-q',
      '-s',
      authorities.ed25519.file,
      '-I',
      'person',
      '-n',
      sshd.user,
      key.file,
    ]);
    return readFileSync(`${key.file}-cert.pub`, 'utf8');
  }

  describe('with a key', () => {
    for (const type of types) {
      it(`works for ${type}, bare and with a certificate`, async () => {
        const key = makeSshKey({ type });
        await f.assertWorks(await f.add(sshd, { auth: [keyAuth(key.text, { certificate: certify(key) })] }));
        await f.assertWorks(await f.add(sshd, { auth: [keyAuth(authorized(key).text)] }));
      });
    }

    it('works for P-521, saved with Windows line ends and a byte order mark', async () => {
      const { text } = authorized(makeSshKey({ type: 'ecdsa', flags: ['-b', '521'] }));
      await f.assertWorks(await f.add(sshd, { auth: [keyAuth(`\ufeff${text.replaceAll('\n', '\r\n')}`)] }));
    });

    for (const format of ['RFC4716', 'PEM', 'PKCS8']) {
      it(`that is locked (ssh-keygen -m ${format}) asks when saved, and never again`, async () => {
        const { text } = authorized(lockedKey(['-m', format]));
        for (const passphrase of [undefined, 'wrong']) {
          await assert.rejects(f.add(sshd, { auth: [keyAuth(text, { passphrase })] }), {
            reason: 'key_locked',
          });
        }
        const target = await f.add(sshd, { auth: [keyAuth(text, { passphrase: 'open sesame' })] });
        assert.ok(!target.credential.includes('open sesame'));
        await f.assertWorks(target);
      });
    }

    it('that a command prints stores the command, not the key', async () => {
      const target = await f.add(sshd, {
        auth: [{ kind: 'ssh-key', secret: { command: ['cat', sshd.clientKeyFile] } }],
      });
      assert.ok(!target.credential.includes('PRIVATE KEY'));
      await f.assertWorks(target);
    });

    it('names what is wrong with anything else', async () => {
      const key = makeSshKey();
      const header = Buffer.concat([Buffer.from('openssh-key-v1\0'), strings('none', 'none', ''), uint32(1)]);
      const handle = Buffer.concat([header, strings(strings('sk-ssh-ed25519@openssh.com'))]).toString(
        'base64',
      );
      const cases = [
        [keyAuth(key.publicKey), /public key/],
        [keyAuth('hunter2'), /not a private key/],
        [keyAuth(key.text.slice(0, 200)), /not a private key/],
        [
          keyAuth(`-----BEGIN OPENSSH PRIVATE KEY-----\n${handle}\n-----END OPENSSH PRIVATE KEY-----`),
          /hardware/,
        ],
        [keyAuth(key.text, { certificate: key.publicKey }), /not an SSH certificate/],
        [keyAuth(key.text, { certificate: certify(makeSshKey()) }), /another key/],
        [{ kind: 'bearer', secret: { value: 'hunter2' } }, /cannot log in with bearer/],
      ] as const;
      for (const [auth, message] of cases) {
        await assert.rejects(f.add(sshd, { auth: [auth] }), { reason: 'invalid_request', message });
      }
    });
  });

  describe('with ssh-agent', () => {
    const viaAgent = () => f.add(sshd, { auth: [{ kind: 'ssh-agent' }] });

    it('finds the key that the server takes, and says so when the agent has gone', async () => {
      const agent = await f.agent(makeSshKey().file, authorized(makeSshKey({ type: 'rsa' })).file);
      const target = await viaAgent();
      await f.assertWorks(target);
      await agent.stop();
      f.channel.release(f.grant.id);
      assert.match((await f.send(target, 'true')).error!.message, /ssh-agent does not answer/);
    });

    it('uses a certificate that the agent holds', async () => {
      const key = makeSshKey();
      certify(key);
      await f.agent(key.file);
      await f.assertWorks(await viaAgent());
    });

    it("passes on a hardware key's signature", async () => {
      const privateKey = generateKey();
      const type = 'sk-ssh-ed25519@openssh.com';
      const blob = strings(type, Buffer.from(publicKeyOf(privateKey), 'base64'), 'ssh:');
      const sha256 = (data) => createHash('sha256').update(data).digest();
      const touched = Buffer.concat([Buffer.of(1), uint32(7)]);
      function answer(request: WireReader) {
        if (request.bytes(1)[0] === 11) return [Buffer.of(12), uint32(1), strings(blob, '')];
        request.string();
        const signature = sign(
          null,
          Buffer.concat([sha256('ssh:'), touched, sha256(request.string())]),
          privateKey,
        );
        return [Buffer.of(14), strings(Buffer.concat([strings(type, signature), touched]))];
      }
      f.surroundings.ssh_auth_sock = join(scratch(), 'agent');
      const agent = createServer((socket) =>
        socket.once('data', (data) =>
          socket.end(strings(Buffer.concat(answer(new WireReader(data.subarray(4)))))),
        ),
      ).listen(f.surroundings.ssh_auth_sock);
      f.keep({ stop: () => agent.close() });
      sshd.authorize(`${type} ${blob.toString('base64')}`);
      await f.assertWorks(await viaAgent());
    });

    it('is refused when saved if there is no agent', async () => {
      await assert.rejects(viaAgent(), { message: /No ssh-agent/ });
    });
  });

  describe('with a user CA', () => {
    const viaCa = (more = {}, type = 'ed25519') =>
      f.add(sshd, { auth: [{ kind: 'ssh-ca', secret: { value: authorities[type].text }, ...more }] });
    const shown = (line: string) =>
      execFileSync('ssh-keygen', ['-Lf', '-'], {
        input: line.replace('publickey ', ''),
        env: { ...process.env, TZ: 'UTC' },
      })
        .toString()
        .replace(/\s+/g, ' ');

    for (const type of types) it(`works for ${type}`, async () => f.assertWorks(await viaCa({}, type)));

    it('makes one certificate for each grant, naming the run, with no extensions, that ends with it', async () => {
      const target = await viaCa();
      const file = join(scratch(), 'seen');
      async function certificate(grant = f.grant) {
        await f.send(target, `cat $SSH_USER_AUTH > ${file}`, { grant });
        return readFileSync(file, 'utf8');
      }
      const first = await certificate();
      const lapsesAt = f.grant.endsAt - (f.grant.endsAt % 1000);
      const terms = `to ${new Date(lapsesAt).toISOString().slice(0, 19)} Principals: ${sshd.user} on-call Critical Options: (none) Extensions: (none)`;
      assert.ok(shown(first).includes('Key ID: "run-1"') && shown(first).includes(terms), shown(first));

      f.clock.advance(5 * 60_000);
      assert.equal(await certificate(), first);
      assert.notEqual(await certificate({ ...f.grant, id: 'grant-2' }), first);
      const serial = /Serial: (\d+)/.exec(shown(first))![1];
      assert.deepEqual(f.channel.release(f.grant.id), {
        derived: [{ kind: 'ssh_certificate', lapsesAt, serial }],
      });
    });

    it("is refused by sshd once the grant's end has passed", async () => {
      f.clock.jump(-60_000);
      const sent = await f.send(await viaCa(), 'true', { grant: { ...f.grant, endsAt: Date.now() } });
      assert.deepEqual([sent.sent, sent.error?.class], [false, 'auth']);
      await eventually(() => assert.match(sshd.log(), /Certificate invalid: expired/));
    });

    it('keeps to the principals and the forced command that were set', async () => {
      assert.equal((await f.send(await viaCa({ principals: ['billing'] }), 'true')).error?.class, 'auth');
      const forced = await viaCa({
        principals: [sshd.user],
        force_command: 'echo "not $SSH_ORIGINAL_COMMAND"',
      });
      assert.equal(stdout(await f.send(forced, 'uptime')), 'not uptime\n');
    });
  });

  describe('with a password', () => {
    it('works against sshd, which checks one only when run by root', async function () {
      skipWithout(this, 'root', 'run the tests as root', isRoot);
      const own = f.keep(await startSshd({ unprivileged: true, password: 'correct horse' }));
      await f.assertWorks(
        await f.add(own, { auth: [{ kind: 'ssh-password', secret: { value: 'correct horse' } }] }),
      );
    });

    /** Stands in for sshd, which needs PAM for keyboard-interactive. */
    async function passwordServer(method: 'password' | 'keyboard-interactive', password: string) {
      const hostKey = makeSshKey();
      const tried: string[] = [];
      const server = new ssh2.Server({ hostKeys: [hostKey.text] }, (client) => {
        client.on('error', () => client.end());
        client.on('authentication', (context) => {
          const check = (answer: string) => {
            tried.push(answer);
            if (answer === 'correct horse') context.accept();
            else context.reject([method]);
          };
          if (context.method !== method) context.reject([method]);
          else if (context.method === 'password') check(context.password);
          else context.prompt([{ prompt: 'Password: ', echo: false }], ([answer]) => check(answer));
        });
        client.on('session', (accept) =>
          accept().on('exec', (start) => {
            const stream = start();
            stream.write(`got ${tried[0]}`);
            stream.exit(0);
            stream.end();
          }),
        );
      }).listen(0, '127.0.0.1');
      await once(server, 'listening');
      f.keep({ stop: () => server.close() });
      const target = await f.save(`ssh://deploy@127.0.0.1:${(server.address() as AddressInfo).port}`, {
        auth: [{ kind: 'ssh-password', secret: { value: password } }],
        host_keys: [hostKey.fingerprint],
      });
      return { target, tried };
    }

    for (const method of ['password', 'keyboard-interactive'] as const) {
      it(`works by ${method}, and an echo of it is redacted`, async () => {
        const { target } = await passwordServer(method, 'correct horse\n');
        assert.equal(stdout(await f.send(target, 'true')), 'got [redacted]');
      });
    }

    it('that is wrong is tried once, however many calls wait', async () => {
      const { target, tried } = await passwordServer('password', 'battery staple');
      const calls = await Promise.all(Array.from({ length: 20 }, () => f.send(target, 'true')));
      for (const sent of calls) assert.deepEqual([sent.sent, sent.error?.class], [false, 'auth']);
      assert.deepEqual(tried, ['battery staple']);
    });
  });

  it('works with a credential as version 1 stores it', async () => {
    const { endpoint } = await f.add(sshd);
    const target = [{ kind: 'key', key: { secret: { value: sshd.clientKey } }, certificates: [] }];
    const credential = JSON.stringify({ version: 1, surroundings: f.surroundings, jumps: [], target });
    await f.assertWorks({ endpoint, credential });
  });
});
