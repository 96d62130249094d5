import type { TestLog, Senders } from '../sender';
import type { Context } from '../state';
import { newId } from '../../platform/ids';
import { SerialQueue } from '../../platform/queues';
import { CurfewError, invalid } from '../../protocol/errors';
import type { Params, Result } from '../../protocol/methods';
import type { Target } from '../../protocol/target';
import { channelOf, channelOfUrl } from '../channel';
import { patternOfMark } from '../rules';
import { type SavedCredential, targetDigest } from './registry';
import { withShell } from './shell';
import { testRead } from './test-read';
import type { Secrets } from '../../platform/secrets';
import { certificateEvent } from '../gate/call-log';
import type { CredentialSpec } from '../../protocol/channel';

const secretPrefix = 'credential/';
const notProduction = /^(dev|development|test|testing|qa|uat|stage|staging|sandbox|preview|demo|local|lab)$/i;

/** A target, and whose credential for it is meant. */
interface CredentialName {
  name: string;
  subject?: string;
}

/** An approver's changes to targets and credentials, one at a time. The vault is written before the ledger names it. */
export class TargetSetup {
  private readonly queue = new SerialQueue();

  constructor(
    private readonly context: Context,
    private readonly senders: Senders,
    private readonly vault: Secrets & { names(): string[] },
  ) {}

  async add(by: string, spec: Params<'target/add'>): Promise<Omit<Result<'target/add'>, 'ended_grants'>> {
    const { registry } = this.context.state;
    const { name, environment = 'production', account } = spec;
    const checkFree = () => {
      if (!registry.target(name) || spec.replace) return;
      throw new CurfewError(
        'already_exists',
        `There is a target named ${name} already.`,
        `Use --replace, or for a new secret: curfew target rotate ${name}`,
      );
    };
    checkFree();
    const channel = channelOfUrl(spec.url, registry.channels);
    const sender = await this.senders.of(channel);
    const prepared = await sender.prepare(spec, this.testLog(by, spec));
    if ('unknownHostKey' in prepared) return { unknown_host_key: prepared.unknownHostKey };
    const { credential } = prepared;
    // Whatever the schema does not name stays out of the ledger.
    const endpoint = channel.endpoint.parse(prepared.endpoint);

    const define = (): Target => {
      const old = registry.target(name);
      const kept = old?.endpoint.channel === endpoint.channel ? old : undefined;
      const saved: Target = {
        name,
        environment,
        production: !notProduction.test(environment),
        account,
        endpoint,
        no_posix_shell: kept?.no_posix_shell,
        marks: kept?.marks ?? [],
      };
      return spec.shell ? withShell(saved, spec.shell, this.context.state) : saved;
    };
    const tested = spec.test && (await this.tryOut(by, { ...spec, ...spec.test }, define(), credential));

    return this.change(async () => {
      checkFree();
      const definition = define();
      const secret = await this.saveSecret(credential);
      const { recorder } = this.context;
      const replaced = registry.credential(name, this.subjectOf(spec));
      await recorder.recordAll([
        ...(replaced
          ? [{ kind: 'credential_removed', by, target: name, subject: replaced.subject } as const]
          : []),
        { kind: 'target_saved', by, target: name, definition },
        this.credentialSaved(by, name, spec, secret),
      ]);
      return { target: registry.view(definition), tested };
    });
  }

  /** `edit` must keep the endpoint as it is. One that `narrows` access may use the ledger's reserve. */
  amend(
    by: string,
    name: string,
    edit: (target: Target) => Target,
    { narrows = false } = {},
  ): Promise<Target> {
    return this.change(async () => {
      const definition = edit(this.context.state.registry.requireTarget(name));
      const event = { kind: 'target_saved', by, target: name, definition } as const;
      await this.context.recorder.record(event, { reserved: narrows });
      return definition;
    });
  }

  mark(by: string, { name, remove, action, as }: Params<'target/mark'>): Promise<Target> {
    const mark = { action: action.trim(), as };
    const edit = (target: Target) => {
      const others = target.marks.filter((other) => other.action !== mark.action || other.as !== as);
      if (!remove) patternOfMark(mark, target, this.channelOf(target));
      else if (others.length === target.marks.length) {
        throw new CurfewError('not_found', `${name} has no such mark.`, 'See: curfew target list');
      }
      return { ...target, marks: remove ? others : [...others, mark] };
    };
    const restricts = as !== 'read' && as !== 'reversible';
    return this.amend(by, name, edit, { narrows: remove ? !restricts : restricts });
  }

  remove(by: string, name: string): Promise<unknown> {
    return this.change(() => {
      this.context.state.registry.requireTarget(name);
      return this.context.recorder.record({ kind: 'target_removed', by, target: name }, { reserved: true });
    });
  }

  /** The test may take long, so it runs before the change has its turn: a removal must not wait behind it. */
  async setCredential(by: string, spec: Params<'credential/set'>): Promise<Result<'credential/set'>> {
    const { registry } = this.context.state;
    const target = registry.requireTarget(spec.name);
    const { name, endpoint } = target;
    const sender = await this.senders.of(this.channelOf(target));
    const current =
      registry.credential(name, this.subjectOf(spec)) ??
      registry.credentials().find((other) => other.target === name);
    const credential = await sender.prepareCredential(
      endpoint,
      spec,
      current && this.vault.get(current.secret),
      this.testLog(by, spec),
    );
    const tested = spec.test && (await this.tryOut(by, { ...spec, ...spec.test }, target, credential));

    return this.change(async () => {
      if (targetDigest(registry.requireTarget(name)) !== targetDigest(target))
        throw invalid(`${name} has been changed meanwhile.`, 'Check its address, and try again.');
      await this.context.recorder.record(
        this.credentialSaved(by, name, spec, await this.saveSecret(credential)),
      );
      return { tested };
    });
  }

  removeCredential(by: string, spec: Params<'credential/remove'>): Promise<unknown> {
    return this.change(() => {
      const { target, subject } = this.credentialOf(spec);
      return this.context.recorder.record(
        { kind: 'credential_removed', by, target, subject },
        { reserved: true },
      );
    });
  }

  async test(by: string, spec: Params<'target/test'>): Promise<string> {
    const { registry } = this.context.state;
    const target = registry.requireTarget(spec.name);
    const credential = this.vault.get(this.credentialOf(spec).secret) ?? '';
    return this.tryOut(by, spec, target, credential);
  }

  /** Runs `job` while the vault holds every credential that the ledger names. */
  unchanged<T>(job: () => Promise<T>): Promise<T> {
    return this.queue.take(job);
  }

  /** The answer says whether the change was made. Tidying up follows either way, and cannot alter it. */
  private change<T>(job: () => Promise<T>): Promise<T> {
    return this.queue.take(async () => {
      try {
        return await job();
      } finally {
        await this.dropUnusedCredentials().catch(this.context.report);
      }
    });
  }

  /** A ledger with a fault may lack the records that name a credential, so then all are kept. */
  private async dropUnusedCredentials(): Promise<void> {
    const { ledger, state } = this.context;
    if (ledger.fault) return;
    const named = new Set(state.registry.credentials().map(({ secret }) => secret));
    for (const name of this.vault.names())
      if (name.startsWith(secretPrefix) && !named.has(name)) await this.vault.remove(name);
  }

  /** Neither the target nor the credential need be saved. */
  private async tryOut(by: string, spec: Params<'target/test'>, target: Target, credential: string) {
    const channel = this.channelOf(target);
    const read = spec.path === undefined ? undefined : testRead(spec.path, target, channel);
    await this.recordTest(by, spec, channel.address(target.endpoint), read?.logged);
    const sender = await this.senders.of(channel);
    return sender.test(target.endpoint, credential, this.testLog(by, spec), read?.action);
  }

  private testLog(by: string, spec: CredentialName): TestLog {
    const about = { by, target: spec.name, subject: this.subjectOf(spec) };
    return {
      login: (address) => this.recordTest(by, spec, address),
      certificate: (issued) => this.context.recorder.record({ ...certificateEvent(issued), ...about }),
    };
  }

  private recordTest(by: string, spec: CredentialName, destination: string, request?: string) {
    const subject = this.subjectOf(spec);
    return this.context.recorder.record({
      kind: 'target_tested',
      by,
      target: spec.name,
      subject,
      destination,
      request,
    });
  }

  private async saveSecret(credential: string): Promise<string> {
    const name = secretPrefix + newId('s');
    await this.vault.put(name, credential);
    return name;
  }

  private credentialSaved(
    by: string,
    target: string,
    spec: CredentialSpec & { subject?: string },
    secret: string,
  ) {
    const kinds = spec.auth.map(({ kind }) => kind);
    return { kind: 'credential_saved', by, target, subject: this.subjectOf(spec), kinds, secret } as const;
  }

  private credentialOf(spec: CredentialName): SavedCredential {
    const { registry } = this.context.state;
    const subject = this.subjectOf(spec);
    const credential = registry.credential(registry.requireTarget(spec.name).name, subject);
    if (!credential)
      throw new CurfewError(
        'no_credential',
        `${subject} has no credential for ${spec.name}.`,
        'See: curfew credential list',
      );
    return credential;
  }

  private channelOf(target: Target) {
    return channelOf(target, this.context.state.registry.channels);
  }

  private subjectOf({ subject }: { subject?: string }): string {
    return subject ?? this.context.state.settings.person;
  }
}
