//! The names in each family.

use super::Family;

/// The functions of ISO C, and the like, whose names are reserved.
pub(super) const RESERVED: [(Family, &str); 10] = [
    (Family::Copy, "memcpy mempcpy __aeabi_memcpy __aeabi_memcpy4 __aeabi_memcpy8"),
    (Family::Move, "memmove bcopy __aeabi_memmove __aeabi_memmove4 __aeabi_memmove8"),
    (
        Family::Fill,
        "memset bzero explicit_bzero memset_explicit __aeabi_memset __aeabi_memset4 __aeabi_memset8 __aeabi_memclr \
         __aeabi_memclr4 __aeabi_memclr8",
    ),
    (
        Family::Text,
        "memcmp bcmp memchr memrchr rawmemchr memccpy memmem strlen strnlen strcmp strncmp strcasecmp strncasecmp strchr \
         strchrnul strrchr strstr strcasestr strpbrk strspn strcspn strcpy strncpy stpcpy stpncpy strlcpy strcat strncat \
         strlcat strsep strtok_r strverscmp wcslen wcsnlen wcscmp wcsncmp wcschr wcsrchr wcsstr wcscpy wcsncpy wcscat \
         wmemchr wmemcmp wmemcpy wmemmove wmemset isalnum isalpha isascii isblank iscntrl isdigit isgraph islower isprint \
         ispunct isspace isupper isxdigit tolower toupper toascii __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc \
         __ctype_get_mb_cur_max __locale_ctype_ptr abs labs llabs imaxabs div ldiv lldiv imaxdiv ffs ffsl ffsll atoi atol \
         atoll strtol strtoul strtoll strtoull strtoimax strtoumax rand_r htons htonl ntohs ntohl",
    ),
    (
        Family::Maths,
        "feclearexcept fegetenv fegetexceptflag fegetround feholdexcept fesetenv fesetexceptflag fesetround fetestexcept \
         lgamma_r lgammaf_r __fpclassify __fpclassifyf __fpclassifyd __fpclassifyl __isnan __isnanf __isinf __isinff \
         __finite __finitef __signbit __signbitf __issignaling __issignalingf __sincos_stret __sincosf_stret __exp10",
    ),
    (Family::ThreadState, "__errno __errno_location __error __getreent __aeabi_read_tp"),
    (Family::Heap, "malloc calloc realloc reallocarray free aligned_alloc posix_memalign memalign valloc pvalloc"),
    (
        Family::Conversion,
        "strdup strndup strtok strerror strerror_r strcoll strxfrm atof strtod strtof strtold rand srand sprintf snprintf \
         vsprintf vsnprintf asprintf vasprintf sscanf vsscanf malloc_usable_size mbtowc wctomb mbrtowc wcrtomb mbstowcs \
         wcstombs localeconv",
    ),
    (Family::Console, "printf vprintf iprintf puts putchar getchar scanf vscanf perror dprintf vdprintf remove rename"),
    (
        Family::Stream,
        "fopen fdopen freopen tmpfile fclose fflush fread fwrite fgetc fgets getc ungetc getline getdelim fputc fputs putc \
         fprintf vfprintf fscanf vfscanf fseek fseeko ftell ftello rewind fgetpos fsetpos feof ferror clearerr fileno \
         setbuf setvbuf flockfile funlockfile",
    ),
];

/// Each of these also exists with `f` and with `l` at its end.
pub(super) const MATHS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 \
    expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp hypot ilogb ldexp lgamma \
    llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nextdown nexttoward nextup pow \
    remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh tgamma trunc acospi asinpi atanpi \
    atan2pi cospi sinpi tanpi rsqrt j0 j1 jn y0 y1 yn finite isinf isnan drem significand cabs cacos cacosh carg casin \
    casinh catan catanh ccos ccosh cexp cimag clog conj cpow cproj creal csin csinh csqrt ctan ctanh";

/// The calls of POSIX and Linux that neither allocate nor run a callback, by the number of their fixed parameters. C
/// reserves few of these names, so a program may well use one for something else.
pub(super) const SYSTEM: [(Family, usize, &str); 16] = [
    (Family::Pages, 0, "getpagesize"),
    (Family::Pages, 1, "brk sbrk mlockall"),
    (Family::Pages, 2, "munmap mlock munlock"),
    (Family::Pages, 3, "mprotect madvise msync"),
    (Family::Pages, 4, "mremap"),
    (Family::Pages, 6, "mmap"),
    (
        Family::Lock,
        1,
        "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_mutex_destroy pthread_mutexattr_init \
         pthread_mutexattr_destroy pthread_rwlock_rdlock pthread_rwlock_wrlock pthread_rwlock_tryrdlock \
         pthread_rwlock_trywrlock pthread_rwlock_unlock pthread_rwlock_destroy pthread_spin_lock pthread_spin_trylock \
         pthread_spin_unlock pthread_cond_signal pthread_cond_broadcast pthread_barrier_wait sem_wait sem_trywait \
         sem_post sem_destroy mtx_lock mtx_trylock mtx_unlock cnd_signal cnd_broadcast",
    ),
    (
        Family::Lock,
        2,
        "pthread_mutex_init pthread_mutex_timedlock pthread_mutexattr_settype pthread_rwlock_init pthread_cond_init \
         pthread_cond_wait sem_timedwait sem_getvalue mtx_timedlock cnd_wait",
    ),
    (Family::Lock, 3, "pthread_cond_timedwait sem_init cnd_timedwait"),
    (
        Family::System,
        0,
        "getpid getppid gettid getuid geteuid getgid getegid sched_yield sched_getcpu pause sync clock pthread_self",
    ),
    (
        Family::System,
        1,
        "close dup pipe fsync fdatasync isatty unlink rmdir chdir fchdir umask sleep usleep alarm time times wait uname \
         epoll_create epoll_create1 getenv sigemptyset sigfillset pthread_getspecific",
    ),
    (
        Family::System,
        2,
        "open creat dup2 pipe2 fcntl ioctl flock stat lstat fstat access chmod fchmod mkdir link symlink truncate \
         ftruncate nanosleep clock_gettime clock_getres gettimeofday getrusage getrlimit getentropy listen shutdown \
         eventfd timerfd_create memfd_create sigaddset sigdelset sigwait tcgetattr pthread_equal thrd_sleep",
    ),
    (
        Family::System,
        3,
        "read write readv writev lseek openat dup3 readlink unlinkat mkdirat chown fchown lockf poll waitpid socket bind \
         accept connect recvmsg sendmsg getsockname getpeername getrandom tcsetattr sched_getaffinity sched_setaffinity",
    ),
    (
        Family::System,
        4,
        "pread pwrite preadv pwritev fstatat ppoll recv send accept4 socketpair sendfile epoll_ctl epoll_wait \
         clock_nanosleep timerfd_settime",
    ),
    (Family::System, 5, "select getsockopt setsockopt epoll_pwait statx"),
    (Family::System, 6, "pselect recvfrom sendto"),
];

/// The starts of the reserved names that start and end a process, which no other library function calls.
pub(super) const OF_THE_PROCESS: &str = "__assert __stack_chk __cxa_ __gxx_ __gcc_ __aeabi_unwind __aeabi_atexit __libc_ \
    __cyg_profile __rust __pre_init __cortex_m __RTIC __pender __ubsan __asan __sanitizer __llvm __clang __low_level_init";
