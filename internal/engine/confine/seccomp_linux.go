package confine

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
)

// allowedCalls serve the Go runtime and work on files. All others fail with EPERM: among them
// those that open a socket, run a program, or signal or inspect another process.
const allowedCalls = `
	futex read write writev readv pread64 pwrite64 close lseek fcntl flock dup dup2 dup3 pipe2
	epoll_pwait epoll_pwait2 epoll_wait epoll_ctl epoll_create1 eventfd2 poll ppoll pselect6
	nanosleep clock_nanosleep clock_gettime gettimeofday sched_yield sched_getaffinity restart_syscall
	setitimer timer_create timer_settime timer_delete
	mmap munmap mremap mprotect madvise mincore brk membarrier
	clone clone3 exit exit_group wait4 waitid arch_prctl prctl rseq set_robust_list
	rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack
	getpid getppid gettid getuid geteuid getgid getegid getgroups getrandom getrusage uname
	open openat openat2 stat lstat fstat newfstatat fstatat statx statfs fstatfs
	access faccessat faccessat2 readlink readlinkat getdents64 getcwd chdir fchdir umask
	mkdirat unlinkat renameat renameat2 symlinkat linkat ftruncate fsync fdatasync
	fchmod fchmodat utimensat copy_file_range sendfile splice`

func restrictCalls() error {
	machine, err := arch.GetInfo("")
	if err != nil {
		return fmt.Errorf("cannot apply seccomp: %w", err)
	}
	names := slices.DeleteFunc(strings.Fields(allowedCalls), func(name string) bool {
		_, exists := machine.SyscallNames[name]
		return !exists
	})
	// The runtime preempts its own threads with signals.
	ownThreads := seccomp.NameWithConditions{
		Name:       "tgkill",
		Conditions: seccomp.ArgumentConditions{{Argument: 0, Operation: seccomp.Equal, Value: uint64(os.Getpid())}},
	}
	// no_new_privs is set on one thread, and the filter must be loaded from the same one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = seccomp.LoadFilter(seccomp.Filter{
		NoNewPrivs: true,
		Flag:       seccomp.FilterFlagTSync,
		Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionErrno,
			Syscalls: []seccomp.SyscallGroup{{
				Action:             seccomp.ActionAllow,
				Names:              names,
				NamesWithCondtions: []seccomp.NameWithConditions{ownThreads},
			}},
		},
	})
	if err != nil {
		return fmt.Errorf("cannot apply seccomp: %w", err)
	}
	return nil
}
